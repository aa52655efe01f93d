import { Global, type INestApplicationContext, Inject, Module, type NestModule } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { AmbientCall, FRAMEWORK_TYPES } from './context/framework-types.js';
import { hasModule, isAnyInjected } from './nest/container.js';
import { HttpApp } from './nest/routes/http-app.js';
import { ElicitationCompletion } from './server/elicitation-completion.js';
import { McpCalls } from './server/mcp-calls.js';
import { McpOperations } from './server/mcp-operations.js';
import type { McpServer } from './server/mcp-server.js';

/** The MCP servers of one app. */
export class McpServers extends Set<McpServer> {}

function requireCoreModule(app: INestApplicationContext): void {
  if (!hasModule(app.get(ModulesContainer), McpCoreModule))
    throw new Error('The app has no MCP server: import McpModule.forRoot() in its module');
}

export function findHttpApp(app: INestApplicationContext): HttpApp {
  requireCoreModule(app);
  return app.get(HttpApp);
}

export function findServer(app: INestApplicationContext, serverId: string | undefined): McpServer {
  requireCoreModule(app);
  const servers = [...app.get(McpServers)];
  const found =
    serverId === undefined && servers.length === 1
      ? servers[0]
      : servers.find(({ settings }) => settings.serverId === serverId);
  if (!found)
    throw new Error(
      `Give one of these as serverId: ${servers.map(({ settings }) => settings.serverId).join(', ')}`,
    );
  return found;
}

/** What all the servers of an app share. */
@Global()
@Module({
  providers: [
    {
      provide: AmbientCall,
      inject: [ModulesContainer],
      useFactory: (modules: ModulesContainer) =>
        new AmbientCall(() => isAnyInjected(modules, [...FRAMEWORK_TYPES, McpCalls])),
    },
    {
      provide: McpCalls,
      inject: [AmbientCall, McpServers],
      useFactory: (ambient: AmbientCall, servers: McpServers) => new McpCalls(ambient, servers),
    },
    {
      provide: HttpApp,
      inject: [HttpAdapterHost, ApplicationConfig, ModulesContainer],
      useFactory: (adapterHost: HttpAdapterHost, config: ApplicationConfig, modules: ModulesContainer) =>
        new HttpApp(adapterHost, config, modules),
    },
    {
      provide: McpOperations,
      inject: [McpServers],
      useFactory: (servers: McpServers) => new McpOperations(servers),
    },
    { provide: McpServers, useFactory: () => new McpServers() },
    {
      provide: ElicitationCompletion,
      inject: [McpServers],
      useFactory: (servers: McpServers) => new ElicitationCompletion(servers),
    },
    ...FRAMEWORK_TYPES.map((type) => ({
      provide: type,
      inject: [AmbientCall],
      useFactory: (ambient: AmbientCall) => ambient.singletonOf(type),
    })),
  ],
  exports: [
    AmbientCall,
    McpCalls,
    McpOperations,
    HttpApp,
    McpServers,
    ElicitationCompletion,
    ...FRAMEWORK_TYPES,
  ],
})
export class McpCoreModule implements NestModule {
  constructor(@Inject(HttpApp) private readonly httpApp: HttpApp) {}

  /** The one hook that comes after main.ts and before the routes. */
  configure(): void {
    this.httpApp.prepareRoutes();
  }
}

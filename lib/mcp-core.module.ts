import {
  Global,
  type INestApplicationContext,
  Inject,
  Module,
  type NestModule,
  type OnModuleInit,
} from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { AmbientCall, FRAMEWORK_TYPES } from './context/framework-types.js';
import { HttpApp } from './nest/routes/http-app.js';
import { ElicitationCompletion } from './server/elicitation-completion.js';
import type { McpServer } from './server/mcp-server.js';

/** The MCP servers of one app. */
export class McpServers extends Set<McpServer> {}

function requireCoreModule(app: INestApplicationContext): void {
  const core = [...app.get(ModulesContainer).values()].find(({ metatype }) => metatype === McpCoreModule);
  if (!core) throw new Error('The app has no MCP server: import McpModule.forRoot() in its module');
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
    { provide: AmbientCall, useFactory: () => new AmbientCall() },
    {
      provide: HttpApp,
      inject: [HttpAdapterHost, ApplicationConfig, ModulesContainer],
      useFactory: (adapterHost: HttpAdapterHost, config: ApplicationConfig, modules: ModulesContainer) =>
        new HttpApp(adapterHost, config, modules),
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
  exports: [AmbientCall, HttpApp, McpServers, ElicitationCompletion, ...FRAMEWORK_TYPES],
})
export class McpCoreModule implements NestModule, OnModuleInit {
  constructor(
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,

    @Inject(AmbientCall) private readonly ambient: AmbientCall,
    @Inject(HttpApp) private readonly httpApp: HttpApp,
  ) {}

  /** The one hook that comes after main.ts and before the routes. */
  configure(): void {
    this.httpApp.prepareRoutes();
  }

  onModuleInit(): void {
    this.ambient.isNeeded = this.isFrameworkTypeInjected();
  }

  private isFrameworkTypeInjected(): boolean {
    return [...this.modules.values()]
      .flatMap(({ providers, controllers, injectables, middlewares }) =>
        [providers, controllers, injectables, middlewares].flatMap((wrappers) => [...wrappers.values()]),
      )
      .flatMap((wrapper) => [
        ...(wrapper.getCtorMetadata() ?? []),
        ...(wrapper.getPropertiesMetadata() ?? []).map((property) => property.wrapper),
      ])
      .some((dependency) => (FRAMEWORK_TYPES as unknown[]).includes(dependency?.token));
  }
}

import type {
  DynamicModule,
  INestApplication,
  INestApplicationContext,
  NestApplicationOptions,
  Type,
} from '@nestjs/common';
import { type AbstractHttpAdapter, NestFactory } from '@nestjs/core';
import { findHttpApp, findServer } from './mcp-core.module.js';
import { choosesRoutes } from './mcp.module-definition.js';
import { readModuleGraph } from './nest/module-graph.js';
import { hasRouteTools } from './nest/routes/route-metadata.js';
import { StdioTransport } from './transports/stdio/stdio-transport.js';
import { reserveStdout } from './transports/stdio/stdout-reservation.js';

/** The options of `serveStdio`. */
export interface ServeStdioOptions extends Pick<NestApplicationOptions, 'logger' | 'bufferLogs'> {
  /** Which server to serve, in an app that has several. */
  serverId?: string;
  /** Does to the app what `main.ts` does before `listen`, such as adding global guards and pipes. */
  setup?(app: INestApplication): unknown;
  /** For route tools and `setup`. Default: Express. */
  adapter?: AbstractHttpAdapter;
}

/**
 * Serves the app to the host that launched this process, and resolves once it is serving. Whatever the app
 * prints goes to stderr. When the host closes stdin, the replies are finished, the app closes and the process exits.
 */
export async function serveStdio(
  module: Type | DynamicModule,
  { serverId, setup, adapter, ...options }: ServeStdioOptions = {},
): Promise<INestApplicationContext> {
  reserveStdout();
  let app: INestApplicationContext;
  const { modules, controllers } = await readModuleGraph(module);
  if (setup || adapter || controllers.some(hasRouteTools) || [...modules].some(choosesRoutes)) {
    const httpApp = await (adapter
      ? NestFactory.create(module, adapter, options)
      : NestFactory.create(module, options));
    await setup?.(httpApp);
    app = await httpApp.init();
  } else app = await NestFactory.createApplicationContext(module, options);
  if (findServer(app, serverId).settings.routes && !findHttpApp(app).servesRoutes) {
    await app.close();
    throw new Error(
      'The routes option needs the HTTP app: give serveStdio a setup, which does what main.ts does',
    );
  }
  serveOverStdio(app, serverId);
  return app;
}

export function serveOverStdio(app: INestApplicationContext, serverId: string | undefined): void {
  const transport = new StdioTransport(findServer(app, serverId));
  app.enableShutdownHooks();
  void transport.serve().then(async () => {
    await app.close();
    await transport.flush();
    // A provider's forgotten timer must not keep a process alive that no host can reach.
    process.exit();
  });
}

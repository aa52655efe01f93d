import type { DynamicModule, INestApplicationContext, NestApplicationOptions, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { findServer } from './mcp-core.module.js';
import { StdioTransport } from './stdio/stdio-transport.js';
import { reserveStdout } from './stdio/stdout-reservation.js';

/** The options of `serveStdio`. */
export interface ServeStdioOptions extends Pick<NestApplicationOptions, 'logger' | 'bufferLogs'> {
  /** Which server to serve, in an app that has several. */
  serverId?: string;
}

/**
 * Serves the app to the host that launched this process, and resolves once it is serving. Whatever the app
 * prints goes to stderr. When the host closes stdin, the replies are finished, the app closes and the process exits.
 */
export async function serveStdio(
  module: Type | DynamicModule,
  { serverId, ...options }: ServeStdioOptions = {},
): Promise<INestApplicationContext> {
  reserveStdout();
  const app = await NestFactory.createApplicationContext(module, options);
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

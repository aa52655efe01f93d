import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Platform } from './platform.js';

interface ExpressLayer {
  name: string;
  route?: unknown;
  match(path: string): boolean;
}

interface NodeLayer {
  handler: Function;
  isMount: boolean;
  matcher(path: string): unknown;
}

/** Express and `@nestjs/platform-node`, whose request and response are Node's own. */
export const connectPlatform: Platform = {
  install(adapter, front) {
    adapter.use(function mcpGate(request: IncomingMessage, response: ServerResponse, next: () => void): void {
      front.normalize(request);
      const verdict = front.intercept(request, request, response);
      if (verdict) void verdict.then((goesOn) => goesOn && next());
      else next();
    });
  },

  takeOver: (request, response) => [request as IncomingMessage, response as ServerResponse],

  mountedMiddleware(adapter) {
    const { router, stack = [] } = adapter.getInstance<{
      router?: { stack: ExpressLayer[] };
      stack?: NodeLayer[];
    }>();
    if (router)
      return router.stack
        .filter((layer) => !layer.route)
        .map((layer) => ({ name: layer.name, covers: (path) => layer.match(path) }));
    return stack
      .filter((layer) => layer.isMount)
      .map((layer) => ({ name: layer.handler.name, covers: (path) => !!layer.matcher(path) }));
  },
};

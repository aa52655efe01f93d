import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Platform } from './platform.js';

/** Express and `@nestjs/platform-node`, whose request and response are Node's own. */
export const connectPlatform: Platform = {
  install(adapter, middleware) {
    adapter.use(function mcpGate(request: IncomingMessage, response: ServerResponse, next: () => void): void {
      middleware.normalize(request);
      const verdict = middleware.intercept(request, request, response);
      if (verdict) void verdict.then((goesOn) => goesOn && next());
      else next();
    });
  },

  unwrap: (request, response) => [request as IncomingMessage, response as ServerResponse],

  takeOver() {},
};

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AbstractHttpAdapter } from '@nestjs/core';
import type { GatedRequest } from '../gate.js';

/** The part of the endpoint that runs before the app's routes. */
export interface EndpointMiddleware {
  path(): string;
  /** Takes a trailing slash off, so that middleware which is bound to the exact path is not skipped. */
  normalize(raw: IncomingMessage): void;
  /** `undefined` for a request that is none of its business, else whether to let the request go on. */
  intercept(
    request: GatedRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<unknown> | undefined;
}

/** What differs between Nest's HTTP adapters. */
export interface Platform {
  install(adapter: AbstractHttpAdapter, middleware: EndpointMiddleware): void;
  /** Node's own request and response, which the framework may have wrapped. */
  unwrap(request: unknown, response: unknown): [IncomingMessage, ServerResponse];
  /** Takes the response away from the framework. */
  takeOver(response: unknown): void;
}

/** What an adapter calls a route's handler with. */
export type RouteArguments = [request: GatedRequest, response: unknown, next?: unknown];

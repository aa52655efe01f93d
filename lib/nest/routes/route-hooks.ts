import type { CallHandler, CanActivate, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { Observable } from 'rxjs';
import type { McpRequest } from '../../options/module-options.js';

/** What a route tool is told as its request passes through the app. */
export interface RouteObserver {
  /** For a custom version extractor, which cannot be told how to find it. */
  readonly version: string | undefined;
  /** Fastify has made its own request object, and has matched this pattern. False ends the request. */
  onFastifyRequest(request: McpRequest, pattern: string | undefined): boolean;
  /** A handler that is not Nest's is about to run. */
  onForeignHandler(): void;
  beforeGuards(context: ExecutionContext): boolean;
  afterGuards(level: GuardLevel, context: ExecutionContext): boolean | Promise<boolean>;
  aroundHandler(next: CallHandler): Observable<unknown>;
}

export type GuardLevel = 'global' | 'class' | 'method';

export const ROUTE_OBSERVER: unique symbol = Symbol('route observer');

type Observed = { [ROUTE_OBSERVER]?: RouteObserver; raw?: Observed } | undefined;

/** `undefined` for any request but a route tool's. */
export function observerOf(request: unknown): RouteObserver | undefined {
  return (request as Observed)?.[ROUTE_OBSERVER] ?? (request as Observed)?.raw?.[ROUTE_OBSERVER];
}

const observerIn = (context: ExecutionContext): RouteObserver | undefined =>
  observerOf(context.getArgByIndex(0));

/** The enhancers that the module adds to the app. They let every other request pass untouched. */
abstract class RouteHook {}

export const isRouteHook = (enhancer: unknown): boolean => enhancer instanceof RouteHook;

export class FirstGuard extends RouteHook implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    return observerIn(context)?.beforeGuards(context) ?? true;
  }
}

export class LastGuard extends RouteHook implements CanActivate {
  constructor(private readonly level: GuardLevel) {
    super();
  }

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    return observerIn(context)?.afterGuards(this.level, context) ?? true;
  }
}

export class HandlerInterceptor extends RouteHook implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return observerIn(context)?.aroundHandler(next) ?? next.handle();
  }
}

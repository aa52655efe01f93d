import { type MiddlewareConsumer, type NestModule, RequestMethod, type Type } from '@nestjs/common';
import type { RouteInfo } from '@nestjs/common/interfaces/index.js';
import type { ModulesContainer } from '@nestjs/core';
import type { RouteAddress } from '../../nest/routes/route-address.js';

type Target = string | Type | RouteInfo;

interface Binding {
  readonly middleware: Function[];
  readonly excluded: (string | RouteInfo)[];
  readonly targets: Target[];
}

/** What `app.use(path, handler)` added. */
export interface MountedMiddleware {
  readonly name: string;
  covers(path: string): boolean;
}

/** Finds the middleware that a route has and the endpoint has not. In doubt, it counts as such. */
export class MiddlewareCoverage {
  private constructor(
    private readonly bindings: readonly Binding[],
    private readonly mounted: readonly MountedMiddleware[],
  ) {}

  /** Nest keeps what `configure` said to itself, so each module is asked again. */
  static async read(
    modules: ModulesContainer,
    mounted: readonly MountedMiddleware[],
  ): Promise<MiddlewareCoverage> {
    const bindings: Binding[] = [];
    const consumer: MiddlewareConsumer = {
      apply(...middleware) {
        const excluded: Binding['excluded'] = [];
        const proxy: ReturnType<MiddlewareConsumer['apply']> = {
          exclude: (...routes) => (excluded.push(...routes), proxy),
          forRoutes: (...targets) => (
            bindings.push({ middleware: middleware.flat(), excluded, targets }),
            consumer
          ),
        };
        return proxy;
      },
    };
    for (const module of modules.values())
      await (module.instance as Partial<NestModule> | undefined)?.configure?.(consumer);
    return new MiddlewareCoverage(bindings, mounted);
  }

  /** The names of the middleware that a call through the endpoint would skip. */
  skippedFor(route: RouteAddress, controller: Type, endpoint: RouteAddress | undefined): string[] {
    const posted = endpoint && { ...endpoint, method: RequestMethod.POST };
    const middlewareOf = (test: (binding: Binding) => boolean): Function[] =>
      this.bindings.filter(test).flatMap(({ middleware }) => middleware);
    const kept = middlewareOf(
      ({ targets, excluded }) =>
        !!posted &&
        targets.some(
          (target) =>
            typeof target !== 'function' &&
            !(target as RouteInfo).version &&
            reaches(target, posted, 'below'),
        ) &&
        !excluded.some((target) => reaches(target, posted, 'exactly')),
    );
    const applied = middlewareOf(
      ({ targets, excluded }) =>
        targets.some((target) =>
          typeof target === 'function' ? target === controller : reaches(target, route, 'below'),
        ) &&
        !route.localPaths.every((path) =>
          excluded.some((target) => reaches(target, { ...route, localPaths: [path] }, 'exactly')),
        ),
    );
    const mounted = this.mounted.filter(
      ({ covers }) => route.paths.some(covers) && !endpoint?.paths.some(covers),
    );
    return [
      ...new Set(
        [...applied.filter((middleware) => !kept.includes(middleware)), ...mounted].map(
          ({ name }) => name || 'an unnamed function',
        ),
      ),
    ];
  }
}

const segmentsOf = (path: string): string[] =>
  path.toLowerCase().replace(/\{\//g, '/{').split('/').filter(Boolean);
const isWildcard = (segment: string): boolean => segment.includes('*');
const isVariable = (segment: string): boolean => /[:{]/.test(segment);

/** `below` asks whether the target may cover some URL of the route; `exactly`, whether it covers all of them. */
function reaches(target: string | RouteInfo, route: RouteAddress, extent: 'below' | 'exactly'): boolean {
  const { path, method } = typeof target === 'string' ? { path: target, method: undefined } : target;
  const isAnyMethod = method === undefined || method === RequestMethod.ALL;
  if (!isAnyMethod && method !== route.method && !(route.method === RequestMethod.ALL && extent === 'below'))
    return false;
  const pattern = segmentsOf(path);
  return route.localPaths.map(segmentsOf).some((segments) => {
    for (const [index, wanted] of pattern.entries()) {
      const actual = segments[index];
      if (isWildcard(wanted))
        return (
          (actual ?? '').startsWith(wanted.replace(/[{(.*].*/, '')) &&
          (actual !== undefined || wanted.startsWith('{') || extent === 'below')
        );
      if (actual === undefined) return wanted.startsWith('{');
      if (isWildcard(actual)) return extent === 'below';
      if (wanted !== actual && !isVariable(wanted) && !(extent === 'below' && isVariable(actual)))
        return false;
    }
    return segments.length === pattern.length || (extent === 'below' && isAnyMethod);
  });
}

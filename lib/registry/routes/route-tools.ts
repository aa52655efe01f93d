import { RequestMethod } from '@nestjs/common';
import { HOST_METADATA, REDIRECT_METADATA, RENDER_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import type { ToolOptions } from '../../decorators/definition-options.js';
import type { MethodHost } from '../../nest/method-host.js';
import type { BindingKit } from '../../nest/parameter-binding.js';
import { type RouteAddress, routeAddress } from '../../nest/routes/route-address.js';
import { planRoute } from '../../nest/routes/route-plan.js';
import { ProblemList } from '../../protocol/definition-errors.js';
import type { Planner } from '../definition-compiler.js';
import { MiddlewareCoverage, type MountedMiddleware } from './middleware-coverage.js';

const UNMAPPABLE = {
  [REDIRECT_METADATA]: '@Redirect()',
  [RENDER_METADATA]: '@Render()',
  [SSE_METADATA]: '@Sse()',
};

export interface RouteSurroundings {
  readonly config: ApplicationConfig;
  readonly modules: ModulesContainer;
  readonly mounted: readonly MountedMiddleware[];
  readonly endpoint: RouteAddress | undefined;
  readonly kit: BindingKit;
}

/** Decides whether a controller route can safely be a tool. */
export class RouteTools {
  private coverage: MiddlewareCoverage | undefined;

  constructor(private readonly app: RouteSurroundings) {}

  /** `undefined` if the method is not a route. */
  async plannerFor(host: MethodHost, options: ToolOptions): Promise<Planner | undefined> {
    const { config, modules, mounted, endpoint, kit } = this.app;
    const address = routeAddress(host, config, modules);
    if (!address) return undefined;
    const skipped = options.skipMiddleware
      ? []
      : (this.coverage ??= await MiddlewareCoverage.read(modules, mounted)).skippedFor(
          address,
          host.classRef,
          endpoint,
        );

    return () => {
      const problems = new ProblemList();
      if (skipped.length > 0) {
        problems.add(
          `the route has middleware that the MCP endpoint has not (${skipped.join(', ')}), and that may be its protection. ` +
            'Apply it to the endpoint too, make it a guard, or say @Tool({ skipMiddleware: true })',
        );
      }
      if (Reflect.getMetadata(HOST_METADATA, host.classRef))
        problems.add(
          'its controller is limited to a host, and the MCP endpoint is not; use a provider method',
        );
      for (const [key, decorator] of Object.entries(UNMAPPABLE)) {
        if (Reflect.getMetadata(key, host.method))
          problems.add(`a route with ${decorator} has no result for a tool; use a provider method`);
      }
      if (options.inputSchema ?? host.metadata.inputSchema)
        problems.add("a route's arguments come from its parameters; remove inputSchema");
      const method = address.method === RequestMethod.ALL ? 'POST' : RequestMethod[address.method];
      const plan = problems.attempt('', () => planRoute(host, kit, { method, path: address.paths[0]! }));
      problems.throwIfAny();
      return plan!;
    };
  }
}

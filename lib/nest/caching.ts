import type { ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { McpExecutionContext } from '../context/mcp-execution-context.js';
import { hidesAnyField } from '../schema/class-metadata/transformer-metadata.js';

/** As much of `@nestjs/cache-manager`'s `CacheInterceptor` as is used. */
interface CacheInterceptor {
  readonly cacheManager?: {
    readonly stores?: readonly { readonly serialize?: unknown; readonly serialization?: unknown }[];
  };
  trackBy?(context: ExecutionContext): unknown;
}

/** A cache that stores JSON gives back plain objects, which no longer say what `@Exclude` hides. Calls go past it. */
export function bypassSerializingCaches(modules: ModulesContainer, config: ApplicationConfig): void {
  if (!hidesAnyField()) return;
  const local = [...modules.values()].flatMap(({ injectables }) => [...injectables.values()]);
  const interceptors = [...config.getGlobalInterceptors(), ...local.map(({ instance }) => instance)];
  for (const interceptor of new Set(interceptors as (CacheInterceptor | null)[])) {
    const trackBy = interceptor?.trackBy;
    if (
      !trackBy ||
      !interceptor.cacheManager?.stores?.some((store) => store.serialize ?? store.serialization)
    )
      continue;
    interceptor.trackBy = (context) =>
      McpExecutionContext.from(context) ? undefined : trackBy.call(interceptor, context);
  }
}

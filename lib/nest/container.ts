import type { Type } from '@nestjs/common';
import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { isRouteHook } from './routes/route-hooks.js';

/** Whether any class of the app injects one of these. */
export function isAnyInjected(modules: ModulesContainer, tokens: readonly unknown[]): boolean {
  return [...modules.values()]
    .flatMap(({ providers, controllers, injectables, middlewares }) =>
      [providers, controllers, injectables, middlewares].flatMap((wrappers) => [...wrappers.values()]),
    )
    .flatMap((wrapper) => [
      ...(wrapper.getCtorMetadata() ?? []),
      ...(wrapper.getPropertiesMetadata() ?? []).map((property) => property.wrapper),
    ])
    .some((dependency) => tokens.includes(dependency?.token));
}

export function hasModule(modules: ModulesContainer, type: Type): boolean {
  return [...modules.values()].some(({ metatype }) => metatype === type);
}

/** Nest starts the modules nearest to the root last, and destroys them first. */
export function startLast(modules: ModulesContainer, type: Type): void {
  for (const module of modules.values()) if (module.metatype === type) module.distance = -1;
}

export function hasGlobalGuards(config: ApplicationConfig): boolean {
  return (
    config.getGlobalGuards().some((guard) => !isRouteHook(guard)) ||
    config.getGlobalRequestGuards().length > 0
  );
}

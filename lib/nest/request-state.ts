import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import {
  type ApplicationConfig,
  ContextIdFactory,
  type ModuleRef,
  type ModulesContainer,
} from '@nestjs/core';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import type { McpDefinition } from '../options/module-options.js';

export function ownGuardsOf({ classRef, handler }: McpDefinition): unknown[] {
  return [classRef, handler].flatMap(
    (target) => (Reflect.getMetadata(GUARDS_METADATA, target) ?? []) as unknown[],
  );
}

/** Whether a guard may leave something in a request-scoped provider for the method to find. */
export function sharesScopeWithGuards(
  definition: McpDefinition,
  modules: ModulesContainer,
  config: ApplicationConfig,
): boolean {
  const wrappers = [...modules.values()].flatMap(({ providers, controllers, injectables }) => [
    ...providers.values(),
    ...controllers.values(),
    ...injectables.values(),
  ]);
  const isScoped = (type: unknown): boolean =>
    wrappers.some((wrapper) => wrapper.metatype === type && !wrapper.isDependencyTreeStatic());
  return (
    isScoped(definition.classRef) &&
    (config.getGlobalRequestGuards().length > 0 || ownGuardsOf(definition).some(isScoped))
  );
}

/** The app's `ClsService`, found by name because nestjs-cls is not a dependency. */
export function findClsService(modules: ModulesContainer): unknown {
  const providers = [...modules.values()].flatMap((module) => [...module.providers.values()]);
  return providers.find(({ token }) => typeof token === 'function' && token.name === 'ClsService')?.instance;
}

/** Gives a request one set of request-scoped providers, chosen when it is first asked for, since a strategy may read the request. */
export function openScope(request: object, moduleRef: ModuleRef): void {
  Object.defineProperty(request, REQUEST_CONTEXT_ID, {
    configurable: true,
    get() {
      Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: undefined });
      const contextId = ContextIdFactory.getByRequest(request);
      Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: contextId });
      moduleRef.registerRequestByContextId(contextId.payload ?? request, contextId);
      return contextId;
    },
  });
}

import { HostParam } from '@nestjs/common';
import { GUARDS_METADATA, INTERCEPTORS_METADATA, PATH_METADATA } from '@nestjs/common/constants.js';
import { toolsOptionsOf } from '../../decorators/metadata.js';
import type { DecoratedMethod, MethodHost } from '../method-host.js';
import { decoratedMethodsOf } from '../method-scanner.js';
import { hostParamOf } from '../nest-parameters.js';
import { frameworkTypeOf, slotsOf } from '../parameter-binding.js';
import { type GuardLevel, HandlerInterceptor, isRouteHook, LastGuard } from './route-hooks.js';

/** Tells a tool's own handler from any other, also after a wrapper has replaced the function. */
export const ROUTE_ID = 'nest-mcp-server:route';

export function routeToolsOf(controller: Function): DecoratedMethod[] {
  return decoratedMethodsOf(controller.prototype as object).filter(
    ({ method, metadata }) =>
      Reflect.hasMetadata(PATH_METADATA, method) && metadata.declarations.some(({ kind }) => kind === 'tool'),
  );
}

export const hasRouteTools = (controller: Function): boolean =>
  !!toolsOptionsOf(controller) || routeToolsOf(controller).length > 0;

const guardsOf = (target: Function): unknown[] =>
  (Reflect.getMetadata(GUARDS_METADATA, target) ?? []) as unknown[];

/** Where the last of a route's guards is. */
export function lastGuardLevelOf({ method, classRef }: MethodHost): GuardLevel {
  if (guardsOf(method).length > 0) return 'method';
  return guardsOf(classRef).length > 0 ? 'class' : 'global';
}

function append(key: string, target: Function, hook: object): void {
  const known = (Reflect.getMetadata(key, target) ?? []) as unknown[];
  Reflect.defineMetadata(key, [...known.filter((enhancer) => !isRouteHook(enhancer)), hook], target);
}

export function addRouteHooks(controller: Function, route: DecoratedMethod): void {
  const { owner, method, methodName } = route;
  Reflect.defineMetadata(ROUTE_ID, route.metadata, method);
  // Only behind guards that are there: some global guards exempt a route that has any of its own.
  if (guardsOf(method).length > 0) append(GUARDS_METADATA, method, new LastGuard('method'));
  else if (guardsOf(controller).length > 0) append(GUARDS_METADATA, controller, new LastGuard('class'));
  append(INTERCEPTORS_METADATA, method, new HandlerInterceptor());
  for (const slot of slotsOf(route)) {
    const type = frameworkTypeOf(slot);
    // The one kind of parameter that no pipe sees and no client can set. Over REST it stays undefined.
    if (type) HostParam(hostParamOf(type))(owner, methodName, slot.index);
  }
}

import type { Type } from '@nestjs/common';
import type { DiscoveryService } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import { methodsDeclaredOn } from '../decorators/metadata.js';
import { InferredTypes } from '../schema/inferred/inferred-types.js';
import type { DecoratedMethod, MethodHost } from './method-host.js';

export interface ScannedProvider {
  readonly wrapper: InstanceWrapper;
  readonly instance: object;
}

/** Every provider and controller, once, however its class is provided. */
export function scanProviders(discovery: DiscoveryService, include?: Type[]): ScannedProvider[] {
  const scope = include ? { include } : {};
  const exposed = [...discovery.getProviders(scope), ...discovery.getControllers(scope)];
  const seen = new Set<unknown>();
  // An alias, or a factory that returns another provider, must not hide the wrapper that owns the instance.
  const wrappers = exposed
    .map((wrapper) => resolveAlias(wrapper, discovery))
    .toSorted((a, b) => Number(a.isNotMetatype) - Number(b.isNotMetatype));
  return wrappers.flatMap((wrapper) => {
    const instance = instanceOf(wrapper);
    if (!instance || !wrapper.host || seen.has(wrapper) || seen.has(instance)) return [];
    seen.add(wrapper).add(instance);
    return { wrapper, instance };
  });
}

/** Those with an MCP decorator. */
export function methodsOf({ wrapper, instance }: ScannedProvider): MethodHost[] {
  const place = { module: wrapper.host!, wrapper, instance, classRef: instance.constructor as Type };
  return decoratedMethodsOf(Object.getPrototypeOf(instance) as object | null).map((method) => ({
    ...place,
    ...method,
  }));
}

function resolveAlias(wrapper: InstanceWrapper, discovery: DiscoveryService): InstanceWrapper {
  if (!wrapper.isAlias) return wrapper;
  const target =
    wrapper.getCtorMetadata()?.[0] ??
    discovery.getProviders().find(({ token }) => token === wrapper.inject?.[0]);
  return target ? resolveAlias(target, discovery) : wrapper;
}

function instanceOf({ instance, token }: InstanceWrapper): object | undefined {
  if (typeof instance === 'object' && instance !== null) return instance as object;
  // A scoped factory has not run yet, so its token is all that tells its class.
  return instance == null && typeof token === 'function' && token.prototype
    ? (Object.create(token.prototype) as object)
    : undefined;
}

export function decoratedMethodsOf(prototype: object | null): DecoratedMethod[] {
  const hosts: DecoratedMethod[] = [];
  const nearer: object[] = [];
  for (let owner = prototype; owner; owner = Object.getPrototypeOf(owner) as object | null) {
    for (const [methodName, metadata] of methodsDeclaredOn(owner) ?? []) {
      // As with routes, an override has none of the base method's decorators, its guards among them.
      if (nearer.some((subclass) => Object.hasOwn(subclass, methodName))) continue;
      const method = (owner as Record<string, MethodHost['method']>)[methodName]!;
      hosts.push({
        owner,
        methodName,
        method,
        metadata,
        inferred: InferredTypes.of(owner, methodName),
      });
    }
    nearer.push(owner);
  }
  return hosts;
}

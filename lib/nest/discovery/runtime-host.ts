import { applyDecorators, type Type } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import type { Module } from '@nestjs/core/injector/module.js';
import type { MethodHost } from '../method-host.js';

/** These are written for the arguments and the result of their own method. */
const NOT_SHARED = [INTERCEPTORS_METADATA, PIPES_METADATA, EXCEPTION_FILTERS_METADATA];

/** A class of its own, so that enhancers find a class and a handler as they do for any method. It is guarded like `place`. */
export function runtimeHost(
  name: string,
  handler: Function,
  decorators: MethodDecorator[],
  place: Module | MethodHost,
): MethodHost {
  const model = 'classRef' in place ? place : undefined;
  const classRef: Type = model ? class extends model.classRef {} : class RuntimeDefinition {};
  const owner = classRef.prototype as object;
  const value = Object.defineProperty((...args: unknown[]): unknown => handler(...args), 'name', {
    value: name,
  });
  if (model) {
    Object.defineProperty(classRef, 'name', { value: model.classRef.name });
    Object.assign(value, model.method);
    for (const key of Reflect.getMetadataKeys(model.method))
      Reflect.defineMetadata(key, Reflect.getMetadata(key, model.method), value);
    for (const key of NOT_SHARED)
      for (const target of [classRef, value]) Reflect.defineMetadata(key, [], target);
  }
  const descriptor = { value, configurable: true };
  applyDecorators(...decorators)(owner, 'handle', descriptor);
  Object.defineProperty(owner, 'handle', descriptor);
  return {
    module: model?.module ?? (place as Module),
    wrapper: undefined,
    instance: Object.create(owner) as object,
    classRef,
    owner,
    methodName: 'handle',
    method: descriptor.value,
    metadata: { declarations: [], parameters: new Map() },
  };
}

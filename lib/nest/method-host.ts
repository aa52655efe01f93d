import type { Type } from '@nestjs/common';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { Module } from '@nestjs/core/injector/module.js';
import type { MethodMetadata } from '../decorators/metadata.js';
import type { InferredTypes } from '../schema/inferred/inferred-types.js';

/** A method with an MCP decorator. */
export interface DecoratedMethod {
  /** The prototype that declares the method, which may be a base class's. */
  readonly owner: object;
  readonly methodName: string;
  readonly method: (...args: unknown[]) => unknown;
  readonly metadata: MethodMetadata;
  /** What the compiler plugin read from the signature. */
  readonly inferred?: InferredTypes;
}

/** A decorated method, and where in the app it lives. */
export interface MethodHost extends DecoratedMethod {
  readonly module: Module;
  /** `undefined` for a definition that was added at run time. */
  readonly wrapper: InstanceWrapper | undefined;
  /** For a scoped provider, only a placeholder of the right class. */
  readonly instance: object;
  readonly classRef: Type;
}

export function describeHost({ classRef, methodName }: MethodHost): string {
  return `${classRef.name}.${methodName}`;
}

export function placeOf(host: MethodHost): string {
  return `${describeHost(host)} in ${host.module.name}`;
}

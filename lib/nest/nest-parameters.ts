import type { ExecutionContext, Type } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import type { FrameworkType } from '../context/framework-types.js';
import type { PipeReference } from '../decorators/metadata.js';
import { DefinitionError } from '../utils/definition-errors.js';
import type { DecoratedMethod } from './method-host.js';
import type { Parameter } from './parameter.js';

/** A parameter that has one of Nest's own decorators, or one from `createParamDecorator`. */
export interface NestParameter {
  /** NaN for a custom decorator. */
  readonly type: RouteParamtypes;
  readonly index: number;
  readonly data?: string;
  readonly pipes?: PipeReference[];
  readonly schema?: unknown;
  factory?(data: unknown, context: ExecutionContext): unknown;
}

const READABLE: readonly RouteParamtypes[] = [
  RouteParamtypes.REQUEST,
  RouteParamtypes.HEADERS,
  RouteParamtypes.SESSION,
  RouteParamtypes.IP,
  RouteParamtypes.COOKIES,
  RouteParamtypes.SIGNED_COOKIES,
];

export function readNestParameters({ owner, methodName }: DecoratedMethod): Map<number, NestParameter> {
  const declared = (Reflect.getMetadata(ROUTE_ARGS_METADATA, owner.constructor, methodName) ?? {}) as Record<
    string,
    NestParameter
  >;
  return new Map(
    Object.entries(declared).map(([key, parameter]) => [
      parameter.index,
      { ...parameter, type: parameter.factory ? NaN : Number(key.split(':')[0]) },
    ]),
  );
}

export function reflectedTypesOf({ owner, methodName }: DecoratedMethod): unknown[] | undefined {
  return Reflect.getOwnMetadata('design:paramtypes', owner, methodName) as unknown[] | undefined;
}

/** Binds a decorator that reads the request, such as `@Req()` or the app's `@CurrentUser()`. */
export function bindNestParameter(
  parameter: NestParameter,
  reflected: unknown,
  requestReader: RouteParamsFactory,
): Parameter {
  const { type, data, factory, pipes = [], schema } = parameter;
  if (factory) {
    const metadata = { type: 'custom' as const, data, metatype: reflected as Type, schema: schema as never };
    return { read: (scope) => factory(data, scope.executionContext()), piping: { pipes, metadata } };
  }
  if (!READABLE.includes(type)) {
    const isArgument = [RouteParamtypes.BODY, RouteParamtypes.QUERY, RouteParamtypes.PARAM].includes(type);
    throw new DefinitionError(
      isArgument
        ? '@Body, @Query and @Param work on a controller route that is a tool; use @ToolArg here, or @PromptArg or @ResourceArg'
        : `an MCP call has no ${RouteParamtypes[type]?.toLowerCase()} to bind; move the logic into a provider method, and make that the tool`,
    );
  }
  return {
    read: ({ request }) =>
      requestReader.exchangeKeyForValue(type, data as string, {
        req: request,
        res: undefined,
        next: () => {},
      }),
  };
}

/** The key under which a route's parameter of a framework type finds its value. */
export const hostParamOf = (type: FrameworkType): string => `nest-mcp-server:${type.name}`;

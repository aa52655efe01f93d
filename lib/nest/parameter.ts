import type { ArgumentMetadata, ExecutionContext, PipeTransform } from '@nestjs/common';
import type { Call } from '../context/call.js';
import type { PipeReference } from '../decorators/metadata.js';
import type { McpRequest } from '../options/module-options.js';
import type { JsonObject } from '../protocol/json.js';
import type { InputSchema } from '../schema/input-schema.js';

/** What a parameter can take its value from. */
export interface CallScope {
  readonly call: Call;
  readonly request: McpRequest;
  /** The validated arguments. */
  readonly values: unknown;
  executionContext(): ExecutionContext;
}

export interface Parameter {
  read(scope: CallScope): unknown;
  /** `undefined` if no pipe, not even a global one, applies to it. */
  readonly piping?: {
    readonly pipes: readonly PipeReference[];
    readonly metadata: ArgumentMetadata;
    /** Adapts the pipes that apply, for a value that the module validates or may have to. */
    arrange?(pipes: PipeTransform[]): PipeTransform[];
  };
  /** Builds and validates the value of a route's parameter that no `ValidationPipe` covers. */
  validate?(scope: CallScope): Promise<unknown>;
  /** Mends what the pipes have misread. */
  restore?(value: unknown, scope: CallScope): void;
}

/** How a method's parameters are filled from a call. */
export interface ParameterPlan {
  readonly input: InputSchema;
  readonly parameters: readonly Parameter[];
  /** For a route: the request that REST would have brought. */
  viewOf?(request: McpRequest, args: JsonObject): McpRequest;
}

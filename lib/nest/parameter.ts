import type { ArgumentMetadata, ExecutionContext, PipeTransform } from '@nestjs/common';
import type { Call } from '../context/call.js';
import type { PipeReference } from '../decorators/metadata.js';
import type { McpRequest } from '../options/module-options.js';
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
    /** Adapts the pipes that apply, for a value that the module has validated. */
    arrange?(pipes: PipeTransform[]): Promise<PipeTransform[]>;
  };
}

/** How a method's parameters are filled from a call. */
export interface ParameterPlan {
  readonly input: InputSchema;
  readonly parameters: readonly Parameter[];
}

import type { McpValueOptions } from '../schema/value-options.js';
import { type DeclaredParameter, metadataOf, type PipeReference } from './metadata.js';

function declare(parameter: DeclaredParameter): ParameterDecorator {
  return (prototype, key, index) => {
    metadataOf(prototype, key).parameters.set(index, parameter);
  };
}

function isPipe(value: McpValueOptions | PipeReference): value is PipeReference {
  return typeof value === 'function' || 'transform' in value;
}

/** Binds one named argument of a tool. */
export function ToolArg(
  name: string,
  optionsOrPipe: McpValueOptions | PipeReference = {},
  ...pipes: PipeReference[]
): ParameterDecorator {
  return isPipe(optionsOrPipe)
    ? declare({ kind: 'one', name, options: {}, pipes: [optionsOrPipe, ...pipes] })
    : declare({ kind: 'one', name, options: optionsOrPipe, pipes });
}

/** Binds all the arguments of a tool as one object: a DTO, or whatever `inputSchema` yields. */
export function ToolArgs(...pipes: PipeReference[]): ParameterDecorator {
  return declare({ kind: 'all', pipes });
}

/** Binds one argument of a prompt, converted from its string to the parameter's type. */
export const PromptArg: typeof ToolArg = ToolArg;

/** Binds all the arguments of a prompt as one DTO. */
export const PromptArgs: typeof ToolArgs = ToolArgs;

/** Binds one variable of a resource template, converted to the parameter's type. */
export const ResourceArg: typeof ToolArg = ToolArg;

/** Binds all the variables of a resource template as one DTO. */
export const ResourceArgs: typeof ToolArgs = ToolArgs;

/** Binds the URI that was asked for, in a resource or a resource template. */
export function ResourceUri(): ParameterDecorator {
  return declare({ kind: 'uri' });
}

/** Binds the parameters of an `@McpMethod` as one DTO. Without a class or a schema they are passed as they came. */
export const McpParams: typeof ToolArgs = ToolArgs;

/** Names a parameter's framework type, as in `@McpContext(Progress)`, for builds that emit no decorator metadata. */
export function McpContext(type: abstract new (...args: never[]) => object): ParameterDecorator {
  return declare({ kind: 'framework', type });
}

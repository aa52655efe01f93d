import type { PipeTransform, Type } from '@nestjs/common';
import type {
  CompleteOptions,
  McpMethodOptions,
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  ToolOptions,
  ToolsOptions,
} from '../options/definition-options.js';
import type { McpValueOptions, SchemaSource } from '../schema/value-options.js';

/** A pipe's class or an instance of it. */
export type PipeReference = Type<PipeTransform> | PipeTransform;

export type Declaration =
  | { readonly kind: 'tool'; readonly options: ToolOptions }
  | { readonly kind: 'prompt'; readonly options: PromptOptions }
  | { readonly kind: 'resource'; readonly options: ResourceOptions }
  | { readonly kind: 'resourceTemplate'; readonly options: ResourceTemplateOptions }
  | { readonly kind: 'method'; readonly options: McpMethodOptions & { name: string } }
  | { readonly kind: 'completion'; readonly options: CompleteOptions };

export type DeclaredParameter =
  | {
      readonly kind: 'one';
      readonly name: string;
      readonly options: McpValueOptions;
      readonly pipes: PipeReference[];
    }
  | { readonly kind: 'all'; readonly pipes: PipeReference[] }
  | { readonly kind: 'uri' }
  | { readonly kind: 'framework'; readonly type: unknown };

export interface MethodMetadata {
  readonly declarations: Declaration[];
  readonly parameters: Map<number, DeclaredParameter>;
  inputSchema?: SchemaSource;
}

const METHODS = 'nest-mcp-server:methods';
export const BUSINESS_ERRORS = 'nest-mcp-server:business-errors';

/** Kept on the prototype, not on the function, which another decorator may replace. */
export function methodsDeclaredOn(prototype: object): Map<string, MethodMetadata> | undefined {
  return Reflect.getOwnMetadata(METHODS, prototype) as Map<string, MethodMetadata> | undefined;
}

export function metadataOf(prototype: object, key: string | symbol | undefined): MethodMetadata {
  if (typeof prototype === 'function' || typeof key !== 'string') {
    throw new TypeError(
      `MCP decorators go on instance methods, which ${String(key ?? 'a constructor')} is not`,
    );
  }
  const methods = methodsDeclaredOn(prototype) ?? new Map<string, MethodMetadata>();
  Reflect.defineMetadata(METHODS, methods, prototype);
  if (!methods.has(key)) methods.set(key, { declarations: [], parameters: new Map() });
  return methods.get(key)!;
}

export const TOOLS = 'nest-mcp-server:tools';

/** Not inherited: a subclass may have routes that nobody chose. */
export const toolsOptionsOf = (controller: Function): ToolsOptions | undefined =>
  Reflect.getOwnMetadata(TOOLS, controller) as ToolsOptions | undefined;

import { SetMetadata } from '@nestjs/common';
import type {
  CompleteOptions,
  McpMethodOptions,
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  ToolOptions,
  ToolsOptions,
  WrapBusinessErrorOptions,
} from '../options/definition-options.js';
import type { SchemaSource } from '../schema/value-options.js';
import { checkOptionNames } from '../utils/definition-errors.js';
import { BUSINESS_ERRORS, type Declaration, metadataOf, TOOLS } from './metadata.js';

function declare(declaration: Declaration): MethodDecorator {
  return (prototype, key) => {
    metadataOf(prototype, key).declarations.unshift(declaration);
  };
}

/** Lets a model call this method of a provider, or this route of a controller. */
export function Tool(options: ToolOptions = {}): MethodDecorator {
  return declare({ kind: 'tool', options });
}

/** Lets a model call the routes of this controller. */
export function Tools(options: ToolsOptions = {}): ClassDecorator {
  checkOptionNames(options, ['prefix', 'include', 'exclude']);
  return (controller) => Reflect.defineMetadata(TOOLS, options, controller);
}

/** Offers the user the messages that this method returns. */
export function Prompt(options: PromptOptions = {}): MethodDecorator {
  return declare({ kind: 'prompt', options });
}

/** Serves what this method returns at a fixed URI. Returning nothing means not found. */
export function Resource(options: ResourceOptions): MethodDecorator {
  return declare({ kind: 'resource', options });
}

/** Serves what this method returns at every URI that matches the template. */
export function ResourceTemplate(options: ResourceTemplateOptions): MethodDecorator {
  return declare({ kind: 'resourceTemplate', options });
}

/** Suggests values for an argument. The method gets what the user has typed, then the other arguments. */
export function Complete(options: CompleteOptions): MethodDecorator {
  return declare({ kind: 'completion', options });
}

/** Serves a JSON-RPC method of an `@McpExtension`, behind guards and validation. It returns the result object. */
export function McpMethod(name: string, options: McpMethodOptions = {}): MethodDecorator {
  return declare({ kind: 'method', options: { ...options, name } });
}

/** The decorator form of `inputSchema`. A JSON Schema is published as it is. */
export function McpInputSchema(schema: SchemaSource): MethodDecorator {
  return (prototype, key) => {
    metadataOf(prototype, key).inputSchema = schema;
  };
}

/** Shows the client the messages of these errors, which would otherwise be masked. A method's wins over its class's. */
export function WrapBusinessError(options: WrapBusinessErrorOptions = {}): ClassDecorator & MethodDecorator {
  checkOptionNames(options, ['only', 'unless']);
  return SetMetadata(BUSINESS_ERRORS, options);
}

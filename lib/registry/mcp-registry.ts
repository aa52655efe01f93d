import { applyDecorators, type Type } from '@nestjs/common';
import type { Module } from '@nestjs/core/injector/module.js';
import type { Call } from '../context/call.js';
import { Cancellation } from '../context/cancellation.js';
import { Elicitation } from '../context/elicitation.js';
import type { FrameworkType } from '../context/framework-types.js';
import { McpConnection } from '../context/mcp-connection.js';
import { McpInteractions } from '../context/mcp-interactions.js';
import { McpLog } from '../context/mcp-log.js';
import { Progress } from '../context/progress.js';
import { Roots } from '../context/roots.js';
import { Sampling } from '../context/sampling.js';
import type {
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  ToolOptions,
} from '../decorators/definition-options.js';
import type { Declaration } from '../decorators/metadata.js';
import type { MethodHost } from '../invocation/method-host.js';
import { argumentParameter } from '../invocation/parameter-plan.js';
import type { McpDefinition } from '../options/module-options.js';
import { ProblemList } from '../protocol/definition-errors.js';
import type { JsonObject } from '../protocol/json.js';
import { normalizeUri } from '../protocol/uri.js';
import type { DefinitionKind } from '../protocol/wire-types.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Field } from '../schema/shape/shape.js';
import type { SchemaSource } from '../schema/value-options.js';
import type { Catalog } from './catalog.js';
import type { DefinitionCompiler, Planner } from './definition-compiler.js';

/** The framework types, for a handler that has no parameters to declare them in. */
export interface McpHandlerContext {
  readonly log: McpLog;
  readonly progress: Progress;
  readonly cancellation: Cancellation;
  readonly connection: McpConnection;
  readonly roots: Roots;
  readonly sampling: Sampling;
  readonly elicitation: Elicitation;
  readonly interactions: McpInteractions;
}

/** Serves a definition that was added at run time. It returns and throws what a decorated method would. */
export type McpHandler<Arguments = JsonObject> = (args: Arguments, context: McpHandlerContext) => unknown;

/** What a run-time definition has beyond its decorator's options. */
export interface RuntimeOptions<Arguments> {
  name: string;
  inputSchema?: SchemaSource<Arguments>;
  /** Applied to the handler as to a method, such as `UseGuards(…)` or the app's `Roles('admin')`. */
  decorators?: MethodDecorator[];
}

const CONTEXT_TYPES: Record<keyof McpHandlerContext, FrameworkType> = {
  log: McpLog,
  progress: Progress,
  cancellation: Cancellation,
  connection: McpConnection,
  roots: Roots,
  sampling: Sampling,
  elicitation: Elicitation,
  interactions: McpInteractions,
};
const KINDS: readonly DefinitionKind[] = ['tool', 'prompt', 'resource', 'resourceTemplate'];

/** Adds and removes definitions while the app runs, in this process. Listening clients are told. */
export class McpRegistry {
  readonly #catalog: Catalog;
  readonly #compiler: DefinitionCompiler;
  readonly #module: Module;

  /** @internal */
  constructor(catalog: Catalog, compiler: DefinitionCompiler, module: Module) {
    this.#catalog = catalog;
    this.#compiler = compiler;
    this.#module = module;
  }

  /** Throws if the name is taken or the options are not valid. Global enhancers apply as to any tool. */
  addTool<Arguments = JsonObject>(
    options: Omit<ToolOptions, 'inputSchema'> & RuntimeOptions<Arguments>,
    handler: McpHandler<Arguments>,
  ): void {
    this.add({ kind: 'tool', options }, options, handler);
  }

  addPrompt<Arguments = JsonObject>(
    options: Omit<PromptOptions, 'inputSchema'> & RuntimeOptions<Arguments>,
    handler: McpHandler<Arguments>,
  ): void {
    this.add({ kind: 'prompt', options }, options, handler);
  }

  /** The handler's first argument is `{}`. */
  addResource(
    options: ResourceOptions & Omit<RuntimeOptions<never>, 'inputSchema'>,
    handler: McpHandler,
  ): void {
    this.add({ kind: 'resource', options }, options, handler);
  }

  /** Without `inputSchema`, the handler gets the variables as strings. */
  addResourceTemplate<Arguments = JsonObject>(
    options: ResourceTemplateOptions & RuntimeOptions<Arguments>,
    handler: McpHandler<Arguments>,
  ): void {
    this.add({ kind: 'resourceTemplate', options }, options, handler);
  }

  /** Returns whether there was one. Calls that are running finish. */
  removeTool(name: string): boolean {
    return this.#catalog.remove('tool', name);
  }

  removePrompt(name: string): boolean {
    return this.#catalog.remove('prompt', name);
  }

  removeResource(uri: string): boolean {
    return this.#catalog.remove('resource', normalizeUri(uri));
  }

  removeResourceTemplate(uriTemplate: string): boolean {
    return this.#catalog.remove('resourceTemplate', uriTemplate);
  }

  /** What the server serves now, decorated methods included. */
  list(kind?: DefinitionKind): McpDefinition[] {
    return (kind ? [kind] : KINDS).flatMap((each) => this.#catalog.list(each).map(({ info }) => info));
  }

  private add(
    declaration: Exclude<Declaration, { kind: 'completion' }>,
    { name, inputSchema, decorators = [] }: RuntimeOptions<unknown>,
    handler: McpHandler<never>,
  ): void {
    const planner: Planner = ({ variables = [] }) => {
      const fields = variables.map(({ name: variable, isOptional, isExploded }): Field => ({
        name: variable,
        property: variable,
        required: !isOptional,
        shape: isExploded ? { kind: 'array', items: { kind: 'string' } } : { kind: 'string' },
      }));
      return {
        input: inputSchema
          ? InputSchema.from(inputSchema)
          : InputSchema.fromShape({ kind: 'object', model: { name, fields } }),
        parameters: [
          argumentParameter(undefined, [], undefined),
          { read: ({ call }) => this.contextOf(call) },
        ],
      };
    };
    const problems = new ProblemList();
    problems.attempt('', () =>
      this.#catalog.add(this.#compiler.compile(declaration, this.hostOf(name, handler, decorators), planner)),
    );
    problems.report(`The ${declaration.kind} ${JSON.stringify(name)} cannot be added`);
  }

  /** A class of its own, so that enhancers find a class and a handler as they do for any method. */
  private hostOf(methodName: string, handler: McpHandler<never>, decorators: MethodDecorator[]): MethodHost {
    const classRef: Type = class RuntimeDefinition {};
    const owner = classRef.prototype as object;
    const value = (...args: unknown[]): unknown => handler(...(args as Parameters<typeof handler>));
    const descriptor = {
      value: Object.defineProperty(value, 'name', { value: methodName }),
      configurable: true,
    };
    applyDecorators(...decorators)(owner, 'handle', descriptor);
    Object.defineProperty(owner, 'handle', descriptor);
    const metadata = { declarations: [], parameters: new Map() };
    return {
      module: this.#module,
      wrapper: undefined,
      instance: new classRef() as object,
      classRef,
      owner,
      methodName: 'handle',
      method: descriptor.value,
      metadata,
    };
  }

  private contextOf(call: Call): McpHandlerContext {
    const entries = Object.entries(CONTEXT_TYPES).map(([key, type]) => [
      key,
      this.#compiler.kit.overrideOf(type) ?? new type(() => call),
    ]);
    return Object.fromEntries(entries) as McpHandlerContext;
  }
}

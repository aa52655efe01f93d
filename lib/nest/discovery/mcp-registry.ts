import type { Module } from '@nestjs/core/injector/module.js';
import type { Call } from '../../context/call.js';
import { Cancellation } from '../../context/cancellation.js';
import { Elicitation } from '../../context/elicitation.js';
import type { FrameworkType } from '../../context/framework-types.js';
import { McpConnection } from '../../context/mcp-connection.js';
import { McpInteractions } from '../../context/mcp-interactions.js';
import { McpLog } from '../../context/mcp-log.js';
import { Progress } from '../../context/progress.js';
import { Roots } from '../../context/roots.js';
import { Sampling } from '../../context/sampling.js';
import type { Declaration } from '../../decorators/metadata.js';
import type {
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  ToolOptions,
} from '../../options/definition-options.js';
import type { McpDefinition } from '../../options/module-options.js';
import { normalizeUri } from '../../protocol/uri.js';
import { DEFINITION_KINDS, type DefinitionKind } from '../../protocol/wire-types.js';
import { dtoReaderFor } from '../../schema/dto/dto-reader.js';
import { InputSchema } from '../../schema/input-schema.js';
import type { Field } from '../../schema/shape/shape.js';
import type { SchemaSource } from '../../schema/value-options.js';
import { ProblemList } from '../../utils/definition-errors.js';
import type { JsonObject } from '../../utils/json.js';
import { MethodInvoker } from '../method-invoker.js';
import { argumentParameter } from '../parameter-plan.js';
import type { Parameter } from '../parameter.js';
import { ruleSelectionsOf } from '../validation-pipes.js';
import type { DefinitionCompiler, InvokerFactory } from './definition-compiler.js';
import type { DefinitionHolder } from './explorer.js';
import { runtimeHost } from './runtime-host.js';

/** The framework types, for a handler that has no parameters to declare them in. */
export interface McpHandlerContext {
  /** Sends log messages to the client. */
  readonly log: McpLog;
  /** Tells the client how far the call has come. */
  readonly progress: Progress;
  /** Tells the handler that nobody waits for it any more. */
  readonly cancellation: Cancellation;
  /** Who is calling, and how. */
  readonly connection: McpConnection;
  /** Asks where the client lets the server work. */
  readonly roots: Roots;
  /** Asks the client's model. */
  readonly sampling: Sampling;
  /** Asks the user. */
  readonly elicitation: Elicitation;
  /** Batches questions, and keeps side effects from repeating. */
  readonly interactions: McpInteractions;
}

/** Serves a definition that was added at run time. It returns and throws what a decorated method would. */
export type McpHandler<Arguments = JsonObject> = (args: Arguments, context: McpHandlerContext) => unknown;

/** What a run-time definition has beyond its decorator's options. */
export interface RuntimeOptions<Arguments> {
  /** Required, since there is no method to take it from. */
  name: string;
  /** Validates the handler's first argument, and gives it its type. */
  inputSchema?: SchemaSource<Arguments>;
  /** Applied to the handler as to a method, such as `UseGuards(…)` or the app's `Roles('admin')`. */
  decorators?: MethodDecorator[];
  /** Gives it the guards, metadata, scopes and visibility of another definition of this server. */
  guardedLike?: McpDefinition;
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

/** Adds and removes definitions while the app runs, in this process. Listening clients are told. */
export class McpRegistry {
  readonly #server: DefinitionHolder;
  readonly #compiler: DefinitionCompiler;
  readonly #module: Module;

  /** @internal */
  constructor(server: DefinitionHolder, compiler: DefinitionCompiler, module: Module) {
    this.#server = server;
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

  /** Throws if the name is taken or the options are not valid. */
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
    options: Omit<ResourceTemplateOptions, 'inputSchema'> & RuntimeOptions<Arguments>,
    handler: McpHandler<Arguments>,
  ): void {
    this.add({ kind: 'resourceTemplate', options }, options, handler);
  }

  /** Returns whether there was one. Calls that are running finish. */
  removeTool(name: string): boolean {
    return this.#server.catalog.remove('tool', name);
  }

  /** Returns whether there was one. */
  removePrompt(name: string): boolean {
    return this.#server.catalog.remove('prompt', name);
  }

  /** Returns whether there was one. */
  removeResource(uri: string): boolean {
    return this.#server.catalog.remove('resource', normalizeUri(uri));
  }

  /** Takes the template as it was written, and returns whether there was one. */
  removeResourceTemplate(uriTemplate: string): boolean {
    return this.#server.catalog.remove('resourceTemplate', uriTemplate);
  }

  /** What the server serves now, decorated methods included. */
  list(kind?: DefinitionKind): McpDefinition[] {
    return (kind ? [kind] : DEFINITION_KINDS).flatMap((each) =>
      this.#server.catalog.list(each).map(({ info }) => info),
    );
  }

  private add(
    declaration: Exclude<Declaration, { kind: 'completion' | 'method' }>,
    { name, inputSchema, decorators = [], guardedLike }: RuntimeOptions<unknown>,
    handler: McpHandler<never>,
  ): void {
    const host = runtimeHost(
      name,
      handler,
      decorators,
      guardedLike ? this.#compiler.hostOf(guardedLike) : this.#module,
    );
    const { kit, enhancers } = this.#compiler;
    const createInvoker: InvokerFactory = ({ variables = [] }) => {
      const fields = variables.map(({ name: variable, isOptional, isExploded }): Field => ({
        name: variable,
        property: variable,
        required: !isOptional,
        shape: isExploded ? { kind: 'array', items: { kind: 'string' } } : { kind: 'string' },
      }));
      const reader = dtoReaderFor({ selections: ruleSelectionsOf(kit.pipesOf(host, [])) });
      const input = inputSchema ? InputSchema.from(inputSchema, reader) : InputSchema.fromFields(fields);
      const parameters: Parameter[] = [
        argumentParameter(undefined, [], undefined, () => ({ input, source: inputSchema })),
        { read: ({ call }) => this.contextOf(call) },
      ];
      return new MethodInvoker(host, { input, parameters }, enhancers);
    };
    const {
      decorators: _applied,
      guardedLike: _model,
      ...own
    } = declaration.options as RuntimeOptions<unknown>;
    const options = guardedLike
      ? { scopes: guardedLike.options.scopes, public: guardedLike.options.public, ...own }
      : own;
    const problems = new ProblemList();
    problems.attempt('', () =>
      this.#server.add({
        ...this.#compiler.compile({ ...declaration, options } as typeof declaration, host, createInvoker),
        guardedLike,
      }),
    );
    problems.report(`The ${declaration.kind} ${JSON.stringify(name)} cannot be added`);
  }

  private contextOf(call: Call): McpHandlerContext {
    const entries = Object.entries(CONTEXT_TYPES).map(([key, type]) => [
      key,
      this.#compiler.kit.overrideOf(type) ?? new type(() => call),
    ]);
    return Object.fromEntries(entries) as McpHandlerContext;
  }
}

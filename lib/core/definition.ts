import type {
  McpMethodOptions,
  PromptOptions,
  ResourceOptions,
  ResourceTemplateOptions,
  ToolOptions,
} from '../options/definition-options.js';
import type { McpDefinition } from '../options/module-options.js';
import type { OutputSchema } from '../results/output-schema.js';
import type { JsonObject } from '../utils/json.js';
import type { Invoker } from './invoker.js';
import type { UriTemplate } from './uri-template/uri-template.js';

interface Compiled<Kind, Options> {
  readonly kind: Kind;
  /** What clients address it by: its name, URI or template. */
  readonly key: string;
  readonly name: string;
  readonly info: McpDefinition;
  readonly options: Options;
  readonly invoker: Invoker;
  /** Whether running its last round twice does no harm. */
  readonly isRepeatable: boolean;
  /** Whether a result is structured content without an output schema. */
  readonly isStructured?: boolean;
  /** It is hidden from whoever may not see this one. */
  readonly guardedLike?: McpDefinition;
}

interface Completable {
  readonly argumentNames: readonly string[];
  /** By argument. */
  readonly completers: Map<string, Invoker>;
}

export interface ToolDefinition extends Compiled<'tool', ToolOptions> {
  readonly output: OutputSchema | undefined;
}

export interface PromptDefinition extends Compiled<'prompt', PromptOptions>, Completable {}

export type ResourceDefinition = Compiled<'resource', ResourceOptions>;

export interface TemplateDefinition
  extends Compiled<'resourceTemplate', ResourceTemplateOptions>, Completable {
  readonly template: UriTemplate;
}

export interface Definitions {
  tool: ToolDefinition;
  prompt: PromptDefinition;
  resource: ResourceDefinition;
  resourceTemplate: TemplateDefinition;
}

export type Definition = Definitions[keyof Definitions];

/** A JSON-RPC method of an extension. It is in no list. */
export type MethodDefinition = Omit<Compiled<'method', McpMethodOptions>, 'info'>;

/** What a completer is given. */
export interface CompletionInput {
  readonly prefix: string;
  readonly others: JsonObject;
}

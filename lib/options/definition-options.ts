import type { ClientFeature } from '../protocol/client-features.js';
import type { CacheScope, ContentAnnotations, Icon, ToolAnnotations } from '../protocol/wire-types.js';
import type { McpValueOptions, SchemaSource, TypeReference } from '../schema/value-options.js';
import type { JsonObject, Unchecked } from '../utils/json.js';

/** What tools, prompts and resources have in common. */
export interface DefinitionOptions {
  /** Default: the method's name. */
  name?: string;
  /** What people see in place of the name. */
  title?: string;
  /** Tells the model what it is for. With the compiler plugin, the default is the method's JSDoc. */
  description?: string;
  /** Shown beside it by clients since 2025-11-25. */
  icons?: Icon[];
  /** Published as `_meta`. */
  meta?: JsonObject;
  /** OAuth scopes that the caller's token must have. Needs the `auth` or the `scopesOf` option. */
  scopes?: readonly string[];
  /** With `auth.optional`, callers without a token may use it. Guards still run. */
  public?: boolean;
  /** Refuses a client that lacks one of these before the method runs. */
  requires?: readonly ClientFeature[];
  /** Milliseconds after which the call is cancelled and the client told why. */
  timeout?: number;
  /** Overrides the server's `mrtrMode`. */
  mrtrMode?: MrtrMode;
}

/** Whether a client without the Tasks extension may still call the tool. */
export type TaskMode = 'optional' | 'required';

/** The options of `@Tools`. */
export interface ToolsOptions {
  /** Starts each tool's name, as in `patients_list`. Default: from the controller's name. */
  prefix?: string;
  /** The methods to expose. Default: every route. */
  include?: readonly string[];
  /** The methods to leave out. */
  exclude?: readonly string[];
}

/** The options of `@Tool`. */
export interface ToolOptions extends DefinitionOptions {
  /** Hints about its effects. A read-only or idempotent tool may be run again after a retry or a crash. */
  annotations?: ToolAnnotations;
  /** Default: from the method's parameters. */
  inputSchema?: SchemaSource;
  /** The result is cut down to these fields, validated, and sent as structured content. `false` keeps the plugin from inferring one. */
  outputSchema?: SchemaSource | TypeReference | false;

  /**
   * Runs the call as a task for clients that support them. Others get an ordinary call if it is `optional`, else an error.
   * With `start: 'manual'` it becomes a task at `await interactions.startTask()`.
   */
  task?: TaskMode | { mode: TaskMode; start?: 'auto' | 'manual' };
  /** The toolsets that it is in, beside those of `@ApiTags`. `*` is in every one. */
  tags?: readonly string[];
  /** Optional arguments that clients can neither see nor set. */
  omit?: readonly string[];
  /** Arguments that always have these values. Clients can neither see nor set them. */
  fixed?: JsonObject;
  /** Says more of single arguments, by name. The constraints are published and enforced. */
  args?: Readonly<Record<string, McpValueOptions | { schema: SchemaSource }>>;
  /** Reshapes a successful result, for MCP only. It gets plain JSON, without what `@Exclude` hides. */
  result?(value: Unchecked): unknown;
  /** The most characters of text in a result. Longer JSON is cut to valid JSON, and the model is told what is missing. */
  maxResultLength?: number;
}

/** The options of `@Prompt`. */
export interface PromptOptions extends DefinitionOptions {
  /** Default: from the method's parameters. */
  inputSchema?: SchemaSource;
}

/** What resources and resource templates have in common. */
export interface ReadableOptions extends DefinitionOptions {
  /** Default: `text/plain`, `application/json` or `application/octet-stream`, by what the method returns. */
  mimeType?: string;
  /** Who it is for, and how much it matters. */
  annotations?: ContentAnnotations;
  /** Overrides the server's `cacheTtl`. */
  cacheTtl?: number;
  /** Overrides the server's `cacheScope`. */
  cacheScope?: CacheScope;
}

/** The options of `@Resource`. */
export interface ResourceOptions extends ReadableOptions {
  /** With a scheme and no variables, such as `shop://catalog`. */
  uri: string;
  /** In bytes. */
  size?: number;
}

/** The options of `@ResourceTemplate`. */
export interface ResourceTemplateOptions extends ReadableOptions {
  /** An RFC 6570 template, such as `shop://items/{id}{?fields}`. */
  uriTemplate: string;
  /** Validates the variables. Default: from the method's parameters. */
  inputSchema?: SchemaSource;
}

/** The argument that a `@Complete` method suggests values for. */
export type CompleteOptions = { argument: string } & ({ prompt: string } | { uriTemplate: string });

/** An error class, abstract or not. */
export type ErrorClass = abstract new (...args: never[]) => unknown;

/** Which errors `@WrapBusinessError` shows to the client. Subclasses match. */
export interface WrapBusinessErrorOptions {
  /** Default: every error. */
  only?: ErrorClass | readonly ErrorClass[];
  /** Wins over `only`. */
  unless?: ErrorClass | readonly ErrorClass[];
}

/** The options of `@McpMethod`. */
export interface McpMethodOptions extends Pick<
  DefinitionOptions,
  'scopes' | 'public' | 'requires' | 'timeout'
> {
  /** Validates the parameters. Default: from the type of `@McpParams()`. */
  inputSchema?: SchemaSource;
  /** The parameter that clients mirror into the `Mcp-Name` header. */
  nameParam?: string;
  /**
   * For a request about a call that was let in before, such as a poll. It is checked as the endpoint, runs without
   * enhancers, and if it succeeds no rate limit counts it. The method must check the caller, with `server.authorize`.
   */
  isFollowUp?: boolean;
}

/** How a method waits for a stateless client's answer. */
export type MrtrMode = 'replay' | 'continuation';

import type { IncomingHttpHeaders } from 'node:http';
import type { Type } from '@nestjs/common';
import type { ProtocolVersion } from '../protocol/revisions.js';
import type { CacheScope, DefinitionKind, Icon, ToolAnnotations } from '../protocol/wire-types.js';
import type { McpStore } from '../store/store.contract.js';
import type { McpTaskRunner } from '../store/task-runner.contract.js';
import type { JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { McpAuthInfo, McpAuthOptions } from './auth-options.js';
import type { MrtrMode, ToolOptions } from './definition-options.js';

/** The HTTP adapter's own request. Over stdio and in a task it is a stand-in. */
export interface McpRequest {
  /** With names in lower case. */
  headers: IncomingHttpHeaders;
  /** Whatever the app's guards or middleware put there. */
  user?: unknown;
  /** Set when the `auth` option is. */
  auth?: McpAuthInfo;
}

/** A tool, prompt, resource or resource template, as `filter` sees it. */
export interface McpDefinition {
  /** Which of the four it is. */
  readonly kind: DefinitionKind;
  /** As clients see it. */
  readonly name: string;
  /** What people see in place of the name. */
  readonly title?: string;
  /** What the model is told of it. */
  readonly description?: string;
  /** Only a resource has one. */
  readonly uri?: string;
  /** Only a resource template has one. */
  readonly uriTemplate?: string;
  /** A tool's hints, such as `readOnlyHint`. */
  readonly annotations?: ToolAnnotations;
  /** The OAuth scopes that it needs. Empty if none. */
  readonly scopes: readonly string[];
  /** A tool's toolsets. */
  readonly tags: readonly string[];
  /** What it publishes as `_meta`. */
  readonly meta?: JsonObject;
  /** As set by an option or implied by its hints. `undefined` if nothing says whether it may run twice. */
  readonly mrtrMode: MrtrMode | undefined;
  /** Whether it takes `Elicitation`, `Sampling` or `Roots` as a parameter. */
  readonly asks: boolean;
  /** What its decorator was given. */
  readonly options: Readonly<JsonObject>;
  /** The class and the method, for reading the app's own metadata with `Reflector`. */
  readonly classRef: Type;
  /** The method, for `reflector.get(key, handler)`. */
  readonly handler: Function;
}

/** Who is asking, as `filter` sees it. */
export interface McpCaller {
  /** The verified token, when the `auth` option is set. */
  readonly auth: McpAuthInfo | undefined;
  /** `undefined` for an anonymous caller. */
  readonly principal: string | undefined;
  /** As middleware and the endpoint's guards have left it. A method's own guards have not run yet. */
  readonly request: McpRequest;
}

/** A controller's route, as the `routes` option sees it. */
export interface McpRoute {
  /** In capitals, such as `GET`. */
  readonly method: string;
  /** Such as `/patients/:id`, without the global prefix and the version. */
  readonly path: string;
  /** From `@ApiTags`. */
  readonly tags: readonly string[];
  /** Its class. */
  readonly controller: Type;
  /** Its method, for `reflector.get(key, handler)`. */
  readonly handler: Function;
}

/** Durations are milliseconds. Numbers, booleans and lists may be the strings that `ConfigService` returns. */
export interface McpModuleOptions {
  /** Default: `nest-mcp-server`. */
  serverName?: string;
  /** Default: `unknown`. */
  serverVersion?: string;
  /** What people see in place of `serverName`. */
  title?: string;
  /** What the server is, for people. Clients since 2025-11-25 show it. */
  description?: string;
  /** Tells the model how to use this server. A function gives each caller their own. */
  instructions?: string | ((caller: McpCaller) => MaybePromise<string | undefined>);
  /** Shown beside the server by clients since 2025-11-25. */
  icons?: Icon[];
  /** A page about the server, for clients since 2025-11-25. */
  websiteUrl?: string;
  /** The revisions to serve. Default: all five. */
  protocolVersions?: readonly ProtocolVersion[] | string;
  /** Browser origins that may call the endpoint; `*` accepts all. Default: loopback only. */
  allowedOrigins?: readonly string[] | string;
  /** If set, the `Host` header must be one of these. */
  allowedHosts?: readonly string[] | string;
  /** Default: `replay` for prompts, resources and tools with `readOnlyHint` or `idempotentHint`, else `continuation`. */
  mrtrMode?: MrtrMode;
  /** 32 characters or more. In an array the first seals and all open. Default: random per process. */
  requestStateSecret?: string | readonly string[];
  /** Default: 10 minutes. */
  requestStateTtl?: number | string;
  /** The longest wait for the next round of a continuation. Default: 5 minutes. */
  continuationTimeout?: number | string;
  /** The longest wait for a session client's answer. Default: 5 minutes. */
  answerTimeout?: number | string;
  /** How many times one call may ask the client. Default: 50. */
  maxRounds?: number | string;
  /** Default: 1000. Zero or less means unlimited. */
  maxSessions?: number | string;
  /** Default: 30 minutes. Zero or less means unlimited. */
  sessionIdleTimeout?: number | string;
  /** Default: 200. Zero or less means unlimited. */
  maxContinuations?: number | string;
  /** Open notification streams in this process. Default: 10,000. Zero or less means unlimited. */
  maxStreams?: number | string;
  /** How long clients may cache lists and resources. Default: 0. */
  cacheTtl?: number | string;
  /** Default: `private` for callers with credentials, filtered lists and resources, else `public`. */
  cacheScope?: CacheScope;
  /** Serves session-era requests that have no session id. Default: false. */
  autoInit?: boolean | string;
  /** `false` issues no session ids and implies `autoInit`. Default: true. */
  sessions?: boolean | string;
  /** Default: 500. */
  pageSize?: number | string;
  /** Converts `"5"` to 5 where no string is allowed, and `null` to absent. Default: true. */
  coerceArguments?: boolean | string;
  /** Default: `reject`. */
  unknownArguments?: 'reject' | 'strip';
  /** The largest message. Default: 8 MiB. */
  maxBodyBytes?: number | string;
  /** The most JSON values in one message. Default: 250,000. */
  maxBodyValues?: number | string;
  /** All that this process holds for clients. Default: a quarter of the heap limit. Zero or less means unlimited. */
  maxMemoryBytes?: number | string;
  /** A notification stream ends after this, and its client passes the guards again. Default: 30 minutes. Zero or less means never. */
  maxStreamAge?: number | string;
  /** The largest result, or all the results of a batch. Default: 32 MiB. */
  maxResultBytes?: number | string;
  /** A client that leaves more than this unread is disconnected. Default: 8 MiB. */
  maxBufferedBytes?: number | string;
  /** How long running calls may go on once the app closes. Default: 5 seconds. */
  shutdownTimeout?: number | string;
  /** Makes the endpoint an OAuth 2.1 resource server. Default: only the app's own guards protect it. */
  auth?: McpAuthOptions;
  /** The caller's scopes in an app whose guards identify callers, so that definitions can have `scopes`. */
  scopesOf?(request: McpRequest): readonly string[] | undefined;
  /** Leaves out of lists what the caller lacks the token or the scopes for. Default: false. */
  hideUnauthorized?: boolean | string;
  /** Names the owner of sessions, request states and tasks. Return `undefined` for an anonymous caller. */
  principal?(request: McpRequest): string | number | undefined;
  /** Return false to hide a definition from a caller, who then cannot call it either. */
  filter?(definition: McpDefinition, caller: McpCaller): MaybePromise<boolean>;
  /** Chooses routes to serve as tools. Return true, or that tool's options. Default: only those with `@Tool` or `@Tools`. */
  routes?(route: McpRoute): boolean | ToolOptions | null | undefined;
  /** Default: in this process. */
  store?: McpStore;
  /** Where tasks are kept and run. Default: in this process. */
  tasks?: McpTaskRunner;
  /** How long a task that is not running is kept after its last change. Default: 1 hour. */
  taskTtl?: number | string;
  /** How long tasks on a shared runner may go on once the app closes. Default: `shutdownTimeout` if set, else 25 seconds. */
  taskShutdownTimeout?: number | string;
  /** Stored tasks, finished ones included. Default: 10,000. Zero or less means unlimited. */
  maxTasks?: number | string;
}

/** The options that shape the module itself, and so cannot come from a factory. */
export interface McpModuleExtras {
  /** Follows the global prefix, and may have variables, as in `t/:tenant/mcp`. `false` for no HTTP endpoint. Default: `mcp`. */
  path?: string | false;
  /** The modules whose providers and controllers this server exposes. Default: every module. */
  include?: Type[];
  /** Tells several servers in one app apart. Default: `default`. */
  serverId?: string;
  /** Applied to the endpoint's controller and its handler, such as the app's own `@Public()`. */
  endpointDecorators?: (ClassDecorator | MethodDecorator)[];
}

/** What a server can count. Sessions and tasks are those in the store, and the others those of this process. */
export type McpCounted =
  'sessions' | 'streams' | 'continuations' | 'tasks' | 'queuedTasks' | 'memoryBytes' | 'maxMemoryBytes';

import type { McpConnection } from '../context/mcp-connection.js';
import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpCounted, McpDefinition, McpRequest } from '../options/module-options.js';
import type { ProtocolVersion } from '../protocol/revisions.js';
import type {
  ClientCapabilities,
  DefinitionKind,
  Implementation,
  McpResult,
} from '../protocol/wire-types.js';
import type { McpCap } from '../store/fair-cap.js';
import type { JsonObject } from '../utils/json.js';

/** A request, as `onRequest` sees it. */
export interface McpIncomingRequest {
  /** The JSON-RPC id, as text. */
  readonly id: string;
  /** As the client sent it, so it may be one that does not exist. */
  readonly method: string;
  /** As the client sent them. Nothing has been checked yet. */
  readonly params: JsonObject;
  /** Guards have not run before `next`, so the caller may be anyone. */
  readonly connection: McpConnection;
}

/** A list, as `onList` sees it. */
export interface McpList {
  /** Which of the four lists it is. */
  readonly kind: DefinitionKind;
  /** Who is asking. */
  readonly connection: McpConnection;
}

/** A call that has passed its guards, as `onCall` sees it. */
export interface McpCall {
  /** A resource template's calls are of the kind `resource`. */
  readonly kind: 'tool' | 'prompt' | 'resource';
  /** The name of the tool, prompt or resource. */
  readonly name: string;
  /** Converted to their declared JSON types, and not yet validated. */
  readonly arguments: Readonly<JsonObject>;
  /** `undefined` for an anonymous caller. */
  readonly principal: string | undefined;
  /** Who is calling, and how. */
  readonly connection: McpConnection;
  /** What is called, with the options of its decorator. */
  readonly definition: McpDefinition;
  /** Whether `server.run` runs it, outside any request. */
  readonly isStored: boolean;
}

/** Takes a tool call over from a client of 2026-07-28, to run it later with `server.run`. Any other call runs as usual. */
export interface McpHandOver {
  /** Once its arguments are valid, or when the method asks for it. */
  readonly when: 'now' | 'requested';
  /** Gives the result of the request. */
  to(call: McpStoredCall, state: McpCallState): Promise<McpResult>;
}

/** What never changes about a call that runs later. It is plain JSON, and holds nothing of the caller's identity. */
export interface McpStoredCall {
  /** The tool. */
  readonly name: string;
  /** As the client sent them. */
  readonly arguments: unknown;
  /** The revision that the result is made for. */
  readonly version: ProtocolVersion;
  /** What the request said of the client. */
  readonly client: {
    readonly info?: Implementation;
    readonly capabilities: ClientCapabilities;
    readonly meta: JsonObject;
  };
}

/** How far a stored call has come. It is plain JSON. */
export interface McpCallState {
  /** Its answers and finished steps. Opaque. */
  readonly memory?: object;
  /** What recognizes the answers to its open questions. Opaque. */
  readonly asked?: object;
  /** Its open questions, by key, as the wire carries them. */
  readonly inputRequests?: JsonObject;
}

/** How one run of a stored call is carried out. */
export interface McpRunOptions {
  /** What the method finds as its request. */
  readonly request: McpRequest;
  /** The caller's verified token. */
  readonly auth?: McpAuthInfo;
  /** What `connection.principal` was when the call was made. Default: read from the request. */
  readonly principal?: string;
  /** Aborting it cancels the call, which then fails with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Gets what the method reports to `Progress`. */
  onProgress?(done: number, total?: number, message?: string): void;
  /** Stores the state after a finished `once` step. The method waits for it. */
  onCheckpoint?(state: McpCallState): Promise<unknown>;
}

/** One server, as its extensions see it. */
export interface McpServerHandle {
  /** Its `serverId`. */
  readonly id: string;
  /** Whether it has this JSON-RPC method. */
  serves(method: string): boolean;
  /** By name, URI or template, whoever may see it. */
  getDefinition(kind: DefinitionKind, key: string): McpDefinition | undefined;
  /** All of a kind, whoever may see them. It is the same array until one is added or removed. */
  getDefinitions(kind: DefinitionKind): readonly McpDefinition[];
  /** A definition as a list carries it. With a connection, it is for that client, and `undefined` if not listed to them. */
  describe(definition: McpDefinition, connection?: McpConnection): Promise<JsonObject | undefined>;
  /** How many of these it holds now. */
  count(what: McpCounted): Promise<number>;
  /** The memory budget, in bytes. Take a share for whatever you keep for a client. */
  readonly memory: McpCap;
  /** The fairly shared cap of this name, made at the first call. Zero or less means unlimited. */
  cap(name: string, limit: number): McpCap;
  /** How often each cap has refused and evicted. */
  capCounts(): Record<string, { readonly refused: number; readonly evicted: number }>;
  /** Encrypts JSON under `requestStateSecret`, for use with this `binding` only. */
  seal(content: object, binding: string): string;
  /** `undefined` if it was changed, or sealed under a secret that the server no longer has. */
  open(sealed: string, binding: string): unknown;
  /** Checks the caller of the current request against the call's scopes and guards. It throws what they throw. */
  authorize(call: McpStoredCall, connection: McpConnection): Promise<void>;
  /** Runs the method without its guards, until it ends or asks. A JSON-RPC error is thrown as an `McpException`. */
  run(
    call: McpStoredCall,
    state: McpCallState,
    options: McpRunOptions,
  ): Promise<{ result: McpResult } | { state: McpCallState }>;
  /** The state with these answers taken in, or `undefined` if none is to an open question. A malformed one throws. */
  answer(state: McpCallState, inputResponses: JsonObject): McpCallState | undefined;
}

/** One key of one client's `subscriptions/listen`. */
export interface McpSubscription {
  /** What the client asked to be told about. */
  readonly key: string;
  /** Who is listening. */
  readonly connection: McpConnection;
  /** Sends a notification, at the earliest after the acknowledgement. */
  notify(method: string, params: JsonObject): void;
  /** Runs when the stream ends, or is refused after all. */
  onClose(listener: () => void): void;
}

/** The tool call that takes another's place. */
export interface McpRedirect {
  /** Of the tool. */
  readonly name: string;
  /** As a client would send them. */
  readonly arguments: unknown;
}

/** What an extension changes about a definition. */
export interface McpAmendment {
  /** Merged into its `_meta`. */
  readonly meta?: JsonObject;
  /** Gives a tool without an output schema structured content too: an object as it is, and anything else under `result`. */
  readonly isStructured?: boolean;
}

/** What an `@McpExtension` may implement. A hook that throws fails only its own request. */
export interface McpHooks {
  /** Around every request, refused ones included. `next` throws if the request ends in anything but a result. */
  onRequest?(request: McpIncomingRequest, next: () => Promise<McpResult>): Promise<McpResult>;
  /** Around a list. `next` gives the entries that the caller may see, as they will be sent. */
  onList?(list: McpList, next: () => Promise<JsonObject[]>): Promise<JsonObject[]>;
  /** Around each run of a tool, prompt or resource, after its guards. `next` throws an unexpected error as it is. */
  onCall?(call: McpCall, next: (handOver?: McpHandOver) => Promise<McpResult>): Promise<McpResult>;
  /** Makes a tool call a call of another tool, before any guard. It is then served as if the client had named that one. */
  redirectCall?(name: string, args: unknown): McpRedirect | undefined;
  /** Limits `onCall` to some definitions, so that the others pay nothing for it. It is asked once for each. */
  hooksInto?(definition: McpDefinition): boolean;
  /** For each definition as it is added. An error's message refuses it, and at boot stops the app. */
  onDefinition?(definition: McpDefinition, server: McpServerHandle): McpAmendment | void;
  /** For each of its servers, once the whole app has started. */
  onStart?(server: McpServerHandle): void | Promise<void>;
  /** For each of its servers, before any provider is destroyed. `drained` resolves when no request is running. */
  onStop?(server: McpServerHandle, drained: Promise<void>): void | Promise<void>;
  /** For `McpOperations.revoke`, on the one instance where it was called. */
  onRevoke?(principal: string, server: McpServerHandle): Promise<void>;
  /** On every instance, when a client that began with `initialize` has left or was evicted. Expiry is not reported. */
  onDisconnect?(id: string): void;
  /** Answers `server.count` for what it holds, and else gives `undefined`. */
  count?(what: McpCounted): Promise<number> | undefined;
  /** More lists in the filter of `subscriptions/listen`, by field. To leave a key out, throw an `McpException`. */
  readonly topics?: Readonly<Record<string, (subscription: McpSubscription) => void | Promise<void>>>;
}

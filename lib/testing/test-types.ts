import type { McpRequest } from '../options/module-options.js';
import type { ProtocolEra, ProtocolVersion } from '../protocol/revisions.js';
import type { ClientCapabilities, McpLogLevel, Root } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** Answers in the order of the questions, or a function of each question's parameters. */
export type Script<Answer> = readonly Answer[] | ((params: JsonObject) => MaybePromise<Answer>);

/** How a test client behaves. It declares the capabilities that it has a script for. */
export interface McpTestClientOptions {
  /** Default: `stateless`. */
  era?: ProtocolEra;
  /** In place of `era`, for one revision. */
  protocolVersion?: ProtocolVersion;
  /** In an app that has several servers. */
  serverId?: string;
  /** What guards find on the request: `headers`, `user` and `auth`. */
  caller?: Partial<McpRequest>;
  /** An object is the content of an accepted form. */
  elicitation?: Script<JsonObject | 'accept' | 'decline' | 'cancel'>;
  /** A string is the model's text; an object is a whole result. */
  sampling?: Script<string | JsonObject>;
  /** The answer to each `roots.list()`. */
  roots?: readonly Root[];
  /** Declares the Tasks extension, and follows each task to its result. Default: false. */
  tasks?: boolean;
  /** Declares that it shows the views of MCP Apps. Default: false. */
  apps?: boolean;
  /** Merged over those that the scripts imply. */
  capabilities?: ClientCapabilities;
  /** Default: `debug`. */
  logLevel?: McpLogLevel;
}

/** A question or a notification from the server. */
export interface ReceivedMessage {
  /** Such as `elicitation/create`. */
  method: string;
  /** As the wire carries them. */
  params: JsonObject;
}

/** A tool's result, with its text blocks joined as `text`. */
export interface TestToolResult<Structured = unknown> {
  /** The blocks, as the wire carries them. */
  content: JsonObject[];
  /** Set if the tool has an output schema, or gave one in a `ToolResult`. */
  structuredContent?: Structured;
  /** Set if the call failed in a way that the model is told of. */
  isError?: boolean;
  /** The text blocks, with a line break between them. */
  text: string;
}

/** All that a server publishes to this caller, with sorted keys. */
export interface McpContract {
  /** The entries of `tools/list`. */
  tools: JsonObject[];
  /** The entries of `prompts/list`. */
  prompts: JsonObject[];
  /** The entries of `resources/list`. */
  resources: JsonObject[];
  /** The entries of `resources/templates/list`. */
  resourceTemplates: JsonObject[];
}

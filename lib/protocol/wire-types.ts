import type { JsonObject } from '../utils/json.js';

/** A JSON Schema, 2020-12 unless its `$schema` names draft-07. */
export type JsonSchema = Record<string, unknown>;

/** The four things that a server can offer. */
export type DefinitionKind = 'tool' | 'prompt' | 'resource' | 'resourceTemplate';

/** An image that a client may show beside a server or a definition. */
export interface Icon {
  /** An https or `data:` URL. */
  src: string;
  /** For a source that does not tell its own type. */
  mimeType?: string;
  /** Such as `48x48`. */
  sizes?: string[];
  /** The background that it is drawn for. */
  theme?: 'light' | 'dark';
}

/** How a client or a server names itself. Self-reported: never use it for security. */
export interface Implementation {
  /** The program's name. */
  name: string;
  /** The program's version, not the protocol's. */
  version: string;
  /** What people see in place of the name. */
  title?: string;
  /** What the program is. */
  description?: string;
  /** Images of the program. */
  icons?: Icon[];
  /** A page about the program. */
  websiteUrl?: string;
}

/** What a client says it can do. */
export interface ClientCapabilities {
  /** Set if it can list its roots. */
  roots?: JsonObject;
  /** Set if the server may ask its model. */
  sampling?: { context?: JsonObject; tools?: JsonObject };
  /** Set if the server may ask its user. An empty object means forms only. */
  elicitation?: { form?: JsonObject; url?: JsonObject };
  /** By identifier, such as `io.modelcontextprotocol/tasks`. */
  extensions?: Record<string, JsonObject>;
  /** What is not part of the protocol. */
  experimental?: Record<string, JsonObject>;
}

/** Hints to the client about what a tool does. */
export interface ToolAnnotations {
  /** For old clients. The tool's own `title` reaches them too. */
  title?: string;
  /** It changes nothing. Default: false. */
  readOnlyHint?: boolean;
  /** It may delete or overwrite, not only add. Default: true. */
  destructiveHint?: boolean;
  /** A second call with the same arguments changes nothing more. Default: false. */
  idempotentHint?: boolean;
  /** It reaches things outside the app, as a web search does. Default: true. */
  openWorldHint?: boolean;
}

/** Hints about who a piece of content is for and how much it matters. */
export interface ContentAnnotations {
  /** `assistant` is the model. */
  audience?: ('user' | 'assistant')[];
  /** From 0, for what may be left out, to 1. */
  priority?: number;
  /** In ISO 8601. */
  lastModified?: string;
}

/** From the least to the most severe. */
export const LOG_LEVELS = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
] as const;

/** A syslog severity. */
export type McpLogLevel = (typeof LOG_LEVELS)[number];

/** Who may reuse a cached result: anyone, or the same caller only. */
export type CacheScope = 'public' | 'private';

/** One block of a sampling message. */
export type SamplingContent =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'tool_use'; id: string; name: string; input: JsonObject }
  | {
      type: 'tool_result';
      toolUseId: string;
      content: JsonObject[];
      structuredContent?: unknown;
      isError?: boolean;
    };

/** One turn of a conversation with the client's model. */
export interface SamplingMessage {
  /** `assistant` is the model. */
  role: 'user' | 'assistant';
  /** Several blocks become several messages for a client before 2025-11-25. */
  content: SamplingContent | SamplingContent[];
}

/** A directory or file that the client lets the server work in. */
export interface Root {
  /** A `file://` URI. It comes from the client, so check it before you open it. */
  uri: string;
  /** What the user calls it. */
  name?: string;
}

/** A question to the client, as the wire carries it. */
export interface InputRequest {
  method: 'elicitation/create' | 'sampling/createMessage' | 'roots/list';
  params: JsonObject;
}

/** The result of a request, with the fields that the protocol gives it. */
export interface McpResult {
  /** The blocks of a tool's result. */
  content?: JsonObject[];
  /** Of a tool that has an output schema. */
  structuredContent?: unknown;
  /** Set if a tool failed in a way that the model is told of. */
  isError?: boolean;
  /** Set if this is not the final result, such as `input_required` for a round that ends with questions. */
  resultType?: string;
  /** Sent beside what the module puts there. */
  _meta?: JsonObject;
  /** What the other methods return, such as `tools` or `contents`. */
  [field: string]: unknown;
}

/** On a result that clients may cache. A symbol, since only some revisions carry it. */
export const CACHE: unique symbol = Symbol('cache');

export type Cacheable = McpResult & { [CACHE]?: { readonly ttl: number; readonly scope: CacheScope } };

export const DEFINITION_KINDS: readonly DefinitionKind[] = ['tool', 'prompt', 'resource', 'resourceTemplate'];

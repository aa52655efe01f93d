import type { JsonObject } from './json.js';

/** A JSON Schema, 2020-12 unless its `$schema` names draft-07. */
export type JsonSchema = Record<string, unknown>;

export type DefinitionKind = 'tool' | 'prompt' | 'resource' | 'resourceTemplate';

/** An image that a client may show beside a server or a definition. */
export interface Icon {
  src: string;
  mimeType?: string;
  sizes?: string[];
  theme?: 'light' | 'dark';
}

/** How a client or a server names itself. Self-reported: never use it for security. */
export interface Implementation {
  name: string;
  version: string;
  title?: string;
  icons?: Icon[];
  websiteUrl?: string;
}

/** What a client says it can do. */
export interface ClientCapabilities {
  roots?: JsonObject;
  sampling?: { context?: JsonObject; tools?: JsonObject };
  elicitation?: { form?: JsonObject; url?: JsonObject };
  extensions?: Record<string, JsonObject>;
  experimental?: Record<string, JsonObject>;
}

/** Hints to the client about what a tool does. */
export interface ToolAnnotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

/** Hints about who a piece of content is for and how much it matters. */
export interface ContentAnnotations {
  audience?: ('user' | 'assistant')[];
  priority?: number;
  lastModified?: string;
}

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
  role: 'user' | 'assistant';
  content: SamplingContent | SamplingContent[];
}

/** A directory or file that the client lets the server work in. */
export interface Root {
  uri: string;
  name?: string;
}

/** A question to the client, as the wire carries it. */
export interface InputRequest {
  method: 'elicitation/create' | 'sampling/createMessage' | 'roots/list';
  params: JsonObject;
}

/** A result that is already JSON text, so that large ones are serialized once. The era completes it. */
export interface MethodResult {
  members: string;
  meta?: JsonObject;
  /** More of `_meta`, already as JSON text. */
  metaMembers?: string;
  cache?: { ttl: number; scope: CacheScope };
  type?: 'input_required' | 'task';
}

export const EMPTY_RESULT: MethodResult = { members: '' };

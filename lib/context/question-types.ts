import type { JsonObject } from '../protocol/json.js';
import type { MaybePromise } from '../protocol/maybe-promise.js';
import type { Root, SamplingContent, SamplingMessage } from '../protocol/wire-types.js';
import type { SchemaSource } from '../schema/value-options.js';

/** What every question may carry. */
export interface QuestionOptions {
  /** Names the question on the wire. Default: derived from its content. */
  key?: string;
}

/** A form for the user. Never ask for a secret in one: use `url`. */
export interface FormOptions<Value = JsonObject> extends QuestionOptions {
  message: string;
  /** Flat: strings, numbers, booleans, enums and arrays of a string enum. Omit it to ask yes or no. */
  schema?: SchemaSource<Value>;
}

/** What the user did with a form. `content` is validated, and an instance if the schema is a DTO. */
export type FormAnswer<Value = JsonObject> =
  | { action: 'accept'; accepted: true; content: Value }
  | { action: 'decline' | 'cancel'; accepted: false; content?: undefined };

/** A page for the user to visit. */
export interface UrlOptions extends QuestionOptions {
  message: string;
  /** The id is the same in every round. Pass it to `ElicitationCompletion.send` when the user is done. */
  url: string | ((elicitationId: string) => string);
  /** Whether the user has finished on the page. The call goes on waiting while it is false. */
  until?(elicitationId: string): MaybePromise<boolean>;
}

/** `accepted` means that the user agreed to open the page. With `until`, they have also finished there. */
export interface UrlAnswer {
  action: 'accept' | 'decline' | 'cancel';
  accepted: boolean;
  elicitationId: string;
}

/** A tool that the client's model may ask to use. The method runs it and samples again. */
export interface SamplingTool {
  name: string;
  description?: string;
  inputSchema: SchemaSource;
}

/** A request to the client's model: give `prompt` or `messages`. */
export interface SamplingOptions extends QuestionOptions {
  prompt?: string;
  messages?: readonly (SamplingMessage | { role: 'user' | 'assistant'; content: string })[];
  maxTokens: number;
  systemPrompt?: string;
  temperature?: number;
  stopSequences?: readonly string[];
  modelPreferences?: {
    hints?: readonly { name: string }[];
    costPriority?: number;
    speedPriority?: number;
    intelligencePriority?: number;
  };
  includeContext?: 'none' | 'thisServer' | 'allServers';
  metadata?: JsonObject;
  tools?: readonly SamplingTool[];
  toolChoice?: { mode: 'auto' | 'required' | 'none' };
}

/** The model's reply. */
export interface SamplingAnswer {
  role: 'user' | 'assistant';
  content: SamplingContent | SamplingContent[];
  model: string;
  stopReason?: string;
  /** Its text blocks, joined. */
  text: string;
}

/** One question of a batch. */
export type InteractionRequest =
  | { elicitation: FormOptions<unknown> | UrlOptions }
  | { sampling: SamplingOptions }
  | { roots: Record<string, never> };

/** The answer that a question of a batch gets. */
export type InteractionAnswer<Request> = Request extends { sampling: unknown }
  ? SamplingAnswer
  : Request extends { roots: unknown }
    ? Root[]
    : Request extends { elicitation: { url: unknown } }
      ? UrlAnswer
      : Request extends { elicitation: { schema: abstract new () => infer Value } }
        ? FormAnswer<Value>
        : Request extends { elicitation: { schema: { '~standard': { types?: { output: infer Value } } } } }
          ? FormAnswer<Value>
          : FormAnswer;

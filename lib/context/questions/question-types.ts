import type { Root, SamplingContent, SamplingMessage } from '../../protocol/wire-types.js';
import type { SchemaSource } from '../../schema/value-options.js';
import type { JsonObject } from '../../utils/json.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';

/** What every question may carry. */
export interface QuestionOptions {
  /** Names the question on the wire. Default: derived from its content. */
  key?: string;
}

/** A form for the user. Never ask for a secret in one: use `url`. */
export interface FormOptions<Value = JsonObject> extends QuestionOptions {
  /** The question that the user reads. Under replay, a changed text is asked again. */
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
  /** Tells the user why they should open the page. */
  message: string;
  /** The id is the same in every round. Pass it to `ElicitationCompletion.send` when the user is done. */
  url: string | ((elicitationId: string) => string);
  /** Whether the user has finished on the page. The call goes on waiting while it is false. */
  until?(elicitationId: string): MaybePromise<boolean>;
}

/** `accepted` means that the user agreed to open the page. With `until`, they have also finished there. */
export interface UrlAnswer {
  /** `decline` is a no, and `cancel` a dialog that was closed. */
  action: 'accept' | 'decline' | 'cancel';
  /** Whether `action` is `accept`. */
  accepted: boolean;
  /** The id that `url` and `until` were given. */
  elicitationId: string;
}

/** A tool that the client's model may ask to use. The method runs it and samples again. */
export interface SamplingTool {
  /** What the model's `tool_use` blocks call it. */
  name: string;
  /** Tells the model when to use it. */
  description?: string;
  /** Shown to the model. What it sends back is not validated against this. */
  inputSchema: SchemaSource;
}

/** A request to the client's model: give `prompt` or `messages`. */
export interface SamplingOptions extends QuestionOptions {
  /** A user message, which comes after `messages` if there are both. */
  prompt?: string;
  /** The conversation so far. A string is one text block. */
  messages?: readonly (SamplingMessage | { role: 'user' | 'assistant'; content: string })[];
  /** The longest reply to ask for. */
  maxTokens: number;
  /** The client may change it or leave it out. */
  systemPrompt?: string;
  /** Higher values give more varied replies. */
  temperature?: number;
  /** Texts at which the model stops. */
  stopSequences?: readonly string[];
  /** Advice on which model to choose. Priorities run from 0 to 1. */
  modelPreferences?: {
    hints?: readonly { name: string }[];
    costPriority?: number;
    speedPriority?: number;
    intelligencePriority?: number;
  };
  /** Deprecated by the protocol. Since 2025-11-25 it is sent only to clients that declare `sampling.context`. */
  includeContext?: 'none' | 'thisServer' | 'allServers';
  /** Passed on to the model's provider. */
  metadata?: JsonObject;
  /** Needs a client for which `isToolUseSupported()` is true. */
  tools?: readonly SamplingTool[];
  /** Whether the model may, must or must not use `tools`. Default: `auto`. */
  toolChoice?: { mode: 'auto' | 'required' | 'none' };
}

/** The model's reply. */
export interface SamplingAnswer {
  /** Usually `assistant`. */
  role: 'user' | 'assistant';
  /** The blocks as the client sent them, `tool_use` among them. */
  content: SamplingContent | SamplingContent[];
  /** The name of the model that replied. */
  model: string;
  /** Such as `endTurn`, `maxTokens` or `toolUse`. */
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

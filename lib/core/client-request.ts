import type { Call } from '../context/call.js';
import type { Channel, Client, Exchange } from '../context/exchange.js';
import type { Work } from '../eras/stateless/stateless-asking.js';
import type { EndpointRefusal } from '../nest/endpoint-guards.js';
import type { IncomingRequest } from '../protocol/messages.js';
import { invalidParams } from '../protocol/protocol-errors.js';
import type { Implementation, MethodResult } from '../protocol/wire-types.js';
import type { McpSessionRecord } from '../store/store.contract.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Definition, ToolDefinition } from './definition.js';

/** A connection that outlives its messages, as stdio is. Its session ends with it, so no store holds that. */
export interface Link {
  readonly channel: Channel;
  session?: McpSessionRecord;
}

/** One message's surroundings, as a transport hands them over. */
export interface Delivery extends Exchange {
  readonly link?: Link;
}

/** What a transport sends back. A 200 without a body ends a cancelled request or a stream. */
export interface Reply {
  readonly status: number;
  readonly body?: string;
  readonly sessionId?: string;
  /** With 403: the scopes that the caller should get. */
  readonly scopes?: readonly string[];
  /** Set if the app's own reply is to be sent in place of this one. */
  readonly refusal?: EndpointRefusal;
}

/** Wraps the serving of each request. `serve` never fails. */
export type Observer = (
  request: IncomingRequest,
  delivery: Delivery,
  serve: () => MaybePromise<Reply>,
) => Promise<Reply>;

export const ACCEPTED: Reply = { status: 202 };
export const NO_REPLY: Reply = { status: 200 };

/** Where a call differs between the eras. */
export interface Era {
  checkArguments?(request: ClientRequest, tool: ToolDefinition, args: JsonObject): void;
  /** Lets the client cancel the call. Returns what undoes that. */
  track(request: ClientRequest, call: Call): (() => void) | undefined;
  execute(request: ClientRequest, call: Call, definition: Definition, work: Work): MaybePromise<MethodResult>;
}

/** A request after its era has translated it. */
export interface ClientRequest extends Client {
  readonly era: Era;
  readonly id: string;
  readonly method: string;
  readonly params: JsonObject;
  /** A later round of a call, which a rate limit does not count again. */
  readonly isFollowUp: boolean;
  /** Set while a session has not been looked up, since its owner is not known. It completes this request. */
  readonly openSession?: () => MaybePromise<void>;
}

export function stringParam(params: JsonObject, name: string): string {
  const value = params[name];
  if (typeof value !== 'string') throw invalidParams(`"${name}" must be a string`);
  return value;
}

/** The arguments as the client sent them. The parsed ones may have been changed by the method since. */
export function pristineArguments({ exchange }: ClientRequest): unknown {
  return (JSON.parse(exchange.source) as { params: JsonObject }).params.arguments ?? {};
}

const NO_META: JsonObject = Object.freeze({});

export function metaOf(params: JsonObject): JsonObject {
  return isJsonObject(params._meta) ? params._meta : NO_META;
}

export function readClientInfo(value: unknown): Implementation | undefined {
  return isJsonObject(value) && typeof value.name === 'string'
    ? (value as unknown as Implementation)
    : undefined;
}

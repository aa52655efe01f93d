import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpDefinition, McpRequest } from '../options/module-options.js';
import { McpErrorCode } from '../protocol/exceptions.js';
import { ProtocolError } from '../protocol/protocol-errors.js';
import type { McpSessionRecord } from '../store/store.contract.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** The way back to the client for what comes before a request's reply. It belongs to that one request. */
export interface Channel {
  /** False if the client takes nothing but the reply. */
  readonly canStream: boolean;
  readonly isClosed: boolean;
  send(message: string): void;
  /** Runs if the client goes away before the reply. */
  onClose(listener: () => void): void;
}

export const NO_CHANNEL: Channel = { canStream: false, isClosed: false, send() {}, onClose() {} };

/** The app has refused the request itself, so the client gets the app's own reply in place of a JSON-RPC error. */
export class EndpointRefusal extends ProtocolError {
  /** What the transport makes that reply of. With neither, the app has written it already. */
  constructor(readonly refusal: { readonly error?: unknown; readonly reply?: unknown } = {}) {
    super(McpErrorCode.InvalidRequest, 'The endpoint refused the request', 'unauthorized');
  }
}

/** The endpoint's own guards, for a request that has not passed them yet. */
export interface EndpointCheck {
  /** Whether the guards of the definition that the request names stand in for them. */
  readonly isDeferred: boolean;
  /** Whether the caller may have an answer. */
  readonly hasLetIn: boolean;
  /** Whether a rate limit has yet to count the request. */
  readonly needsCounting: boolean;
  /** Runs `serve` behind them. If it has stood in for them and was not admitted, it runs again behind them. */
  protect<Result>(serve: () => MaybePromise<Result>): Promise<Result>;
  /** Runs them once, without counting the request. Fails if they refuse. */
  run(): Promise<void>;
  /** The caller is known, and may know of what the request names. */
  admit(): void;
  /** A rate limit has counted the request, or the call that it has proved to belong to. */
  markCounted(): void;
}

/** A connection that outlives its messages, as stdio is. Its session ends with it, so no store holds that. */
export interface Link {
  readonly channel: Channel;
  session?: McpSessionRecord;
}

/** What a transport knows of one incoming message. */
export interface Exchange {
  /** The message as it arrived, which no method can have changed. */
  readonly source: string;
  readonly channel: Channel;
  readonly request: McpRequest;
  readonly auth?: McpAuthInfo;
  /** A stored call has its caller's. */
  readonly principal?: string;
  readonly link?: Link;
  /** Only HTTP has these. */
  readonly endpoint?: EndpointCheck;
  readonly headers?: IncomingHttpHeaders;
  readonly response?: ServerResponse;
  /** The variables of the endpoint's path, if it has any. */
  readonly pathParams?: Readonly<Record<string, string>>;
  /** Whether a tool is among those that the endpoint's URL asks for. */
  readonly isSelected?: (tool: McpDefinition) => boolean;
}

export type Caller = Pick<Exchange, 'request' | 'auth' | 'principal'>;

/** Enough of a request that guards written for HTTP deny, rather than crash. */
class StandInRequest implements McpRequest {
  method = 'POST';
  url = '/';
  query = {};
  params = {};
  body = {};
  cookies = {};
  socket = {};
  headers: IncomingHttpHeaders = {};

  get(name: string): unknown {
    return this.headers[name.toLowerCase()];
  }

  header(name: string): unknown {
    return this.get(name);
  }
}

export function standInRequest(identity: Partial<McpRequest>): McpRequest {
  const request = Object.assign(new StandInRequest(), identity);
  request.headers = { ...identity.headers };
  return request;
}

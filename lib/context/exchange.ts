import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpRequest } from '../options/module-options.js';
import type { Revision } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation, McpLogLevel } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';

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

/**
 * The endpoint's own guards, for a request that has come past them because it names a definition or belongs to a call.
 * Unless the request is admitted, the transport drops the reply and serves it again from behind those guards.
 */
export interface EndpointCheck {
  /** Whether the guards of the definition stand in for those of the endpoint. */
  readonly isDeferred: boolean;
  /** Whether a rate limit counts requests. */
  readonly isThrottled: boolean;
  /** Runs them once, without counting the request. Fails if they refuse. */
  run(): Promise<void>;
  /** The caller is known, and may know of what the request names. */
  admit(): void;
  /** A rate limit has counted the request, or the call that it has proved to belong to. */
  markCounted(): void;
}

/** What a transport knows of one incoming message. */
export interface Exchange {
  /** The message as it arrived, which no method can have changed. */
  readonly source: string;
  readonly channel: Channel;
  readonly request: McpRequest;
  readonly auth?: McpAuthInfo;
  /** Only HTTP has these. */
  readonly endpoint?: EndpointCheck;
  readonly headers?: IncomingHttpHeaders;
  readonly response?: ServerResponse;
}

/** The client of one request, whatever its era. */
export interface Client {
  readonly exchange: Exchange;
  readonly revision: Revision;
  readonly info: Implementation | undefined;
  readonly capabilities: ClientCapabilities;
  readonly sessionId: string | undefined;
  /** `undefined` asks for no messages. */
  readonly logLevel: McpLogLevel | undefined;
  readonly meta: JsonObject;
}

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

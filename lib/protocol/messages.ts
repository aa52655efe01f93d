import { isJsonObject, type JsonObject } from '../utils/json.js';
import { parseWithinDepth } from '../utils/nesting.js';
import { McpErrorCode } from './exceptions.js';
import { LIMITS } from './limits.js';
import { invalidRequest, ProtocolError } from './protocol-errors.js';

export interface IncomingRequest {
  readonly type: 'request';
  /** The id as JSON text, so that it is echoed with its type and all its digits. */
  readonly id: string;
  readonly method: string;
  readonly params: JsonObject;
}

export interface IncomingNotification {
  readonly type: 'notification';
  readonly method: string;
  readonly params: JsonObject;
}

export interface IncomingResponse {
  readonly type: 'response';
  readonly id: string | undefined;
  readonly result?: unknown;
  readonly error?: unknown;
}

export interface MalformedMessage {
  readonly type: 'malformed';
  readonly id: string | undefined;
  readonly error: ProtocolError;
}

export type Incoming = IncomingRequest | IncomingNotification | IncomingResponse | MalformedMessage;

export interface WireError {
  code: number;
  message: string;
  data?: unknown;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new ProtocolError(McpErrorCode.ParseError, 'Parse error: the message is not UTF-8', 'malformed');
  }
}

export function tooLarge(limit: number): ProtocolError {
  return invalidRequest(`The message is larger than the limit of ${limit} bytes (maxBodyBytes)`, 'too-large');
}

export function parseJson(source: string): unknown {
  let body: unknown;
  try {
    body = parseWithinDepth(source, LIMITS.nestingDepth);
  } catch (error) {
    throw new ProtocolError(McpErrorCode.ParseError, `Parse error: ${(error as Error).message}`, 'malformed');
  }
  if (body === undefined) {
    throw invalidRequest(`The message is nested deeper than the limit of ${LIMITS.nestingDepth} levels`);
  }
  return body;
}

/** The JSON text of an id or a token, or `undefined` if the value cannot be one. */
export function identifierText(value: unknown, key: string, source: string): string | undefined {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'number' || !Number.isFinite(value)) return undefined;
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    // JSON.parse has rounded this 64-bit id, and the client would not recognize it.
    for (const [, digits] of source.matchAll(new RegExp(`"${key}"\\s*:\\s*(-?[1-9]\\d*)`, 'g'))) {
      if (Number(digits) === value) return digits;
    }
  }
  return String(value);
}

/** One message, or a batch of them. */
export function readMessages(body: unknown, source: string): Incoming | Incoming[] {
  if (!Array.isArray(body)) return readMessage(body, source);
  if (body.length <= LIMITS.batchLength) return body.map((element) => readMessage(element, source));
  return malformed(undefined, `the batch is longer than the limit of ${LIMITS.batchLength} messages`);
}

function readMessage(body: unknown, source: string): Incoming {
  if (!isJsonObject(body)) return malformed(undefined, 'a message must be a JSON object');
  const id = identifierText(body.id, 'id', source);
  const { method } = body;
  if (body.jsonrpc !== '2.0') return malformed(id, '"jsonrpc" must be "2.0"');
  if (method === undefined && ('result' in body || 'error' in body)) {
    return { type: 'response', id, result: body.result, error: body.error };
  }
  if (typeof method !== 'string') return malformed(id, '"method" must be a string');
  const params = body.params ?? {};
  if (!isJsonObject(params)) return malformed(id, '"params" must be an object');
  if (id !== undefined) return { type: 'request', id, method, params };
  // Some serializers write every absent field as null.
  if (body.id === undefined || (body.id === null && method.startsWith('notifications/'))) {
    return { type: 'notification', method, params };
  }
  return malformed(undefined, '"id" must be a string or a number');
}

function malformed(id: string | undefined, problem: string): MalformedMessage {
  return { type: 'malformed', id, error: invalidRequest(`Invalid request: ${problem}`) };
}

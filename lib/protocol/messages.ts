import { countValues } from '../utils/json-values.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { isTooDeep } from '../utils/nesting.js';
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

const UNCOUNTED_LENGTH = 64 * 1024;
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

/** Bounds the time and memory of parsing, which bytes alone do not. `undefined` for a text too short to matter. */
export function checkValueCount(source: string, limit: number): number | undefined {
  if (source.length <= Math.min(limit, UNCOUNTED_LENGTH)) return undefined;
  const count = countValues(source, limit);
  if (count <= limit) return count;
  throw invalidRequest(`The message has more than the limit of ${limit} values (maxBodyValues)`, 'too-large');
}

export function parseJson(source: string): unknown {
  let body: unknown;
  try {
    body = JSON.parse(source);
  } catch (error) {
    throw new ProtocolError(McpErrorCode.ParseError, `Parse error: ${(error as Error).message}`, 'malformed');
  }
  if (isTooDeep(body, source, LIMITS.nestingDepth)) {
    throw invalidRequest(`The message is nested deeper than the limit of ${LIMITS.nestingDepth} levels`);
  }
  return body;
}

/** The JSON text of an id or a token, or `undefined` if the value cannot be one. */
export function identifierText(value: unknown, key: string, source: string): string | undefined {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'number' || !Number.isFinite(value)) return undefined;
  // JSON.parse has rounded a 64-bit id, and the client would not recognize it.
  const digits = Math.abs(value) > Number.MAX_SAFE_INTEGER && longNumbersIn(source).get(`${key} ${value}`);
  return digits || String(value);
}

let lastScan: { source: string; numbers: Map<string, string> } | undefined;

/** Scanned once for all the ids of a batch. */
function longNumbersIn(source: string): Map<string, string> {
  if (lastScan?.source === source) return lastScan.numbers;
  const numbers = new Map<string, string>();
  for (const [, key, digits] of source.matchAll(
    /"(id|requestId|progressToken)"\s*:\s*(-?[1-9]\d{15,308})/g,
  )) {
    const rounded = `${key} ${Number(digits)}`;
    if (!numbers.has(rounded)) numbers.set(rounded, digits!);
  }
  lastScan = { source, numbers };
  setImmediate(() => (lastScan = undefined));
  return numbers;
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

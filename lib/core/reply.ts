import { errorMessage } from '../protocol/encoding.js';
import { CallCancelledException, McpErrorCode, McpException } from '../protocol/exceptions.js';
import type { WireError } from '../protocol/messages.js';
import {
  internalError,
  isOutage,
  maskError,
  ProtocolError,
  type Rejection,
} from '../protocol/protocol-errors.js';
import { toJsonValue } from '../results/json-value.js';

/** What is sent back. An answer without a body ends a cancelled request or a stream. */
export interface Reply {
  readonly outcome: 'answered' | 'accepted' | 'ended' | Rejection;
  readonly body?: string;
  /** What the body was made from, for a reply that has headers too. */
  readonly error?: unknown;
  /** What the client must name in its later requests. */
  readonly issuedId?: string;
}

export const ACCEPTED: Reply = { outcome: 'accepted' };
export const NO_REPLY: Reply = { outcome: 'answered' };

/** MCP keeps -32020 to -32099 for the codes that it defines. */
function isSendable(code: number): boolean {
  return (
    Number.isInteger(code) &&
    (code > -32020 || code < -32099 || Object.values<number>(McpErrorCode).includes(code))
  );
}

/** What the client may know of a failure. */
export function toWireError(error: unknown, place: string): WireError {
  try {
    if (!(error instanceof McpException) || !isSendable(error.code)) throw error;
    return { code: error.code, message: error.message, data: toJsonValue(error.data) };
  } catch (unexpected) {
    const { code, message, data } = maskError(unexpected, place);
    return { code, message, data };
  }
}

export function errorReply(id: string | undefined, error: unknown): Reply {
  if (error instanceof CallCancelledException) return NO_REPLY;
  return {
    outcome: rejectionOf(error) ?? 'answered',
    body: errorMessage(id, toWireError(error, 'a request')),
    error,
  };
}

export function rejectionOf(error: unknown): Rejection | undefined {
  if (isOutage(error)) return 'unavailable';
  return error instanceof ProtocolError ? error.rejection : undefined;
}

export const resultTooLarge = (limit: number): ProtocolError =>
  internalError(
    `The request was served, but its result is larger than the limit of ${limit} bytes (maxResultBytes)`,
  );

export function checkResultSize(json: string, limit: number): void {
  if (json.length * 3 > limit && Buffer.byteLength(json) > limit) throw resultTooLarge(limit);
}

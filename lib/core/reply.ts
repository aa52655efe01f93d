import { EndpointRefusal } from '../nest/endpoint-guards.js';
import { CallCancelledException, McpErrorCode, McpException } from '../protocol/exceptions.js';
import { errorMessage, type WireError } from '../protocol/messages.js';
import { InsufficientScopeError, ProtocolError } from '../protocol/protocol-errors.js';
import { toJsonValue } from '../results/json-value.js';
import { maskError } from '../utils/logging.js';
import { NO_REPLY, type Reply } from './client-request.js';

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
    status: error instanceof ProtocolError ? error.status : 200,
    body: errorMessage(id, toWireError(error, 'a request')),
    scopes: error instanceof InsufficientScopeError ? error.scopes : undefined,
    refusal: error instanceof EndpointRefusal ? error : undefined,
  };
}

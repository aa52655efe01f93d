import { quote } from '../utils/json.js';
import { CallCancelledException, isInputRequired, McpErrorCode, McpException } from './exceptions.js';
import type { ClientCapabilities } from './wire-types.js';

/** An error of the module's own, which filters and `@WrapBusinessError` leave alone. */
export class ProtocolError extends McpException {
  constructor(
    code: number,
    message: string,
    readonly status: number = 200,
    data?: unknown,
  ) {
    super(code, message, data);
  }
}

export class MissingCapabilityError extends ProtocolError {
  constructor(feature: string, requiredCapabilities: ClientCapabilities) {
    super(
      McpErrorCode.MissingClientCapability,
      `This request needs ${feature}, which the client does not support`,
      400,
      {
        requiredCapabilities,
      },
    );
  }
}

export class InsufficientScopeError extends ProtocolError {
  constructor(readonly scopes: readonly string[]) {
    super(McpErrorCode.InvalidRequest, `Insufficient scope: this request needs ${scopes.join(', ')}`, 403);
  }
}

export const invalidParams = (message: string, status?: number): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidParams, message, status);

export const invalidRequest = (message: string, status = 400): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidRequest, message, status);

export const internalError = (message: string): ProtocolError =>
  new ProtocolError(McpErrorCode.InternalError, message);

export const unavailable = (message: string): ProtocolError =>
  new ProtocolError(McpErrorCode.InternalError, message, 503);

export const shuttingDown = (): ProtocolError => unavailable('The server is shutting down');

export const isOutage = (error: unknown): boolean => error instanceof ProtocolError && error.status === 503;

export const batchesRefused = (): ProtocolError =>
  invalidRequest('Only protocol version 2025-03-26 has batches; send one message at a time');

export const methodNotFound = (method: string, status?: number): ProtocolError =>
  new ProtocolError(McpErrorCode.MethodNotFound, `Method not found: ${quote(method)}`, status);

export const resourceNotFound = (uri: string): ProtocolError =>
  new ProtocolError(McpErrorCode.ResourceNotFound, `Resource not found: ${quote(uri)}`, 200, { uri });

/** True for what steers the protocol, as opposed to a failure of the user's code. */
export function isControlFlow(error: unknown): boolean {
  return error instanceof ProtocolError || error instanceof CallCancelledException || isInputRequired(error);
}

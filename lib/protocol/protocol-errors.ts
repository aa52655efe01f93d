import { randomId } from '../utils/digest.js';
import { quote } from '../utils/json.js';
import { logFailure } from '../utils/logging.js';
import {
  CallCancelledException,
  isInputRequired,
  McpErrorCode,
  McpException,
  McpUnavailableException,
} from './exceptions.js';
import type { ClientCapabilities } from './wire-types.js';

/** Why a message was turned away, as opposed to answered with an error. A transport may have a status for it. */
export type Rejection =
  | 'malformed'
  | 'unauthorized'
  | 'forbidden'
  | 'not-found'
  | 'wrong-method'
  | 'unacceptable'
  | 'too-large'
  | 'wrong-type'
  | 'unavailable';

/** An error of the module's own, which filters and `@WrapBusinessError` leave alone. */
export class ProtocolError extends McpException {
  constructor(
    code: number,
    message: string,
    readonly rejection?: Rejection,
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
      'malformed',
      {
        requiredCapabilities,
      },
    );
  }
}

export class InsufficientScopeError extends ProtocolError {
  constructor(readonly scopes: readonly string[]) {
    super(
      McpErrorCode.InvalidRequest,
      `Insufficient scope: this request needs ${scopes.join(', ')}`,
      'forbidden',
    );
  }
}

export class SignInRequiredError extends ProtocolError {
  constructor(readonly scopes: readonly string[]) {
    super(McpErrorCode.InvalidRequest, 'Sign in to use this', 'unauthorized');
  }
}

export const invalidParams = (message: string, rejection?: Rejection): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidParams, message, rejection);

export const invalidRequest = (message: string, rejection: Rejection = 'malformed'): ProtocolError =>
  new ProtocolError(McpErrorCode.InvalidRequest, message, rejection);

export const internalError = (message: string): ProtocolError =>
  new ProtocolError(McpErrorCode.InternalError, message);

export const shuttingDown = (): McpException => new McpUnavailableException('The server is shutting down');

export const failedMidway = (): ProtocolError =>
  internalError('The store failed in the middle of this call, which may have run in part');

export const isOutage = (error: unknown): boolean => error instanceof McpUnavailableException;

export const batchesRefused = (): ProtocolError =>
  invalidRequest('Only protocol version 2025-03-26 has batches; send one message at a time');

export const methodNotFound = (method: string, rejection?: Rejection): ProtocolError =>
  new ProtocolError(McpErrorCode.MethodNotFound, `Method not found: ${quote(method)}`, rejection);

export const resourceNotFound = (uri: string): ProtocolError =>
  new ProtocolError(McpErrorCode.ResourceNotFound, `Resource not found: ${quote(uri)}`, undefined, { uri });

/** True for what steers the protocol, as opposed to a failure of the user's code. */
export function isControlFlow(error: unknown): boolean {
  return (
    error instanceof ProtocolError ||
    isOutage(error) ||
    error instanceof CallCancelledException ||
    isInputRequired(error)
  );
}

/** Logs the error, and returns what the client may know of it: an id to quote. */
export function maskError(error: unknown, place: string): ProtocolError {
  const errorId = randomId();
  logFailure(`Error ${errorId} in ${place}`, error);
  return new ProtocolError(McpErrorCode.InternalError, `Internal error (id ${errorId})`, undefined, {
    errorId,
  });
}

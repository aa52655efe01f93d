import { HttpException, HttpStatus } from '@nestjs/common';
import {
  CallCancelledException,
  McpErrorCode,
  McpException,
  ToolCallException,
} from '../protocol/exceptions.js';
import { maskError, ProtocolError, resourceNotFound } from '../protocol/protocol-errors.js';
import { isJsonObject } from '../utils/json.js';
import { messageOf } from '../utils/logging.js';
import { toJsonValue } from './json-value.js';

export function statusOf(error: unknown): number | undefined {
  return error instanceof HttpException ? error.getStatus() : undefined;
}

/** By its members, since `@nestjs/microservices` need not be installed. */
function isRpcException(error: unknown): error is { getError(): unknown } {
  return error instanceof Error && 'getError' in error && 'initMessage' in error;
}

/** The words of an error, also of a validation pipe's, whose own message says only "Bad Request". */
export function describeError(error: unknown): string {
  if (isRpcException(error)) return describeBody(error.getError());
  return error instanceof HttpException
    ? describeBody(error.getResponse()) || error.message
    : messageOf(error);
}

function describeBody(body: unknown): string {
  if (typeof body === 'string') return body;
  if (Array.isArray(body)) return body.map(describeBody).join('\n');
  if (!isJsonObject(body)) return '';
  const { message, errors, error } = body;
  if (message === undefined)
    return isJsonObject(error) && error.message ? describeBody(error) : JSON.stringify(toJsonValue(body));
  return [describeBody(message), errors === undefined ? '' : JSON.stringify(toJsonValue(errors))]
    .filter(Boolean)
    .join('\n');
}

/** Whether the error's message is meant for the client. */
export function isClientError(error: unknown): boolean {
  const status = statusOf(error);
  return (
    error instanceof ToolCallException ||
    isRpcException(error) ||
    (status !== undefined && status >= 400 && status < 500)
  );
}

/** What the client may know of a thrown value, where there is no tool's result to put it in. */
export function toClientError(error: unknown, place: string, uri?: string): Error {
  if (error instanceof McpException || error instanceof CallCancelledException) return error;
  if (!isClientError(error)) return maskError(error, place);
  const status = statusOf(error);
  if (uri !== undefined && status === HttpStatus.NOT_FOUND) return resourceNotFound(uri);
  return new ProtocolError(McpErrorCode.InvalidParams, describeError(error), undefined, status && { status });
}

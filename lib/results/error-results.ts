import { HttpException, HttpStatus } from '@nestjs/common';
import type { Call } from '../context/call.js';
import {
  CallCancelledException,
  McpErrorCode,
  McpException,
  ToolCallException,
} from '../protocol/exceptions.js';
import { ProtocolError, resourceNotFound } from '../protocol/protocol-errors.js';
import type { MethodResult } from '../protocol/wire-types.js';
import { isJsonObject } from '../utils/json.js';
import { maskError, messageOf } from '../utils/logging.js';
import { toJsonValue } from './json-value.js';
import { toolError } from './tool-results.js';

export function statusOf(error: unknown): number | undefined {
  return error instanceof HttpException ? error.getStatus() : undefined;
}

/** The words of an error, also of a validation pipe's, whose own message says only "Bad Request". */
export function describeError(error: unknown): string {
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

/** What a thrown value becomes: a tool's error result, or else an error that the client may see, which is thrown. */
export function concludeFailure(error: unknown, call: Call, uri?: string): MethodResult {
  if (error instanceof McpException || error instanceof CallCancelledException) throw error;
  const status = statusOf(error);
  const isClientError =
    error instanceof ToolCallException || (status !== undefined && status >= 400 && status < 500);
  if (!isClientError) throw maskError(error, `${call.kind} ${call.name}`);
  if (call.kind === 'tool') return toolError(describeError(error));
  if (uri !== undefined && status === HttpStatus.NOT_FOUND) throw resourceNotFound(uri);
  throw new ProtocolError(McpErrorCode.InvalidParams, describeError(error), 200, status && { status });
}

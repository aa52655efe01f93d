import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { catchError, type Observable, throwError } from 'rxjs';
import { BUSINESS_ERRORS } from '../decorators/metadata.js';
import type { WrapBusinessErrorOptions } from '../options/definition-options.js';
import { ToolCallException } from '../protocol/exceptions.js';
import { isControlFlow } from '../protocol/protocol-errors.js';
import { describeError } from '../results/error-results.js';
import type { MethodHost } from './method-host.js';

export function businessErrorsOf({ method, classRef }: MethodHost): WrapBusinessErrorOptions | undefined {
  return (Reflect.getMetadata(BUSINESS_ERRORS, method) ?? Reflect.getMetadata(BUSINESS_ERRORS, classRef)) as
    WrapBusinessErrorOptions | undefined;
}

/** The error as a `ToolCallException` if the options choose it, else as it is. */
export function wrapBusinessError(error: unknown, { only, unless = [] }: WrapBusinessErrorOptions): unknown {
  const isAnyOf = (classes: NonNullable<typeof only>): boolean =>
    [classes].flat().some((type) => error instanceof type);
  const matches =
    !isControlFlow(error) &&
    !(error instanceof ToolCallException) &&
    !isAnyOf(unless) &&
    (only === undefined || isAnyOf(only));
  return matches ? new ToolCallException(describeError(error), { cause: error }) : error;
}

/** What `@WrapBusinessError` adds, as the innermost interceptor of an MCP call. */
export class BusinessErrorInterceptor implements NestInterceptor {
  constructor(private readonly options: WrapBusinessErrorOptions) {}

  intercept(_context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return next
      .handle()
      .pipe(catchError((error: unknown) => throwError(() => wrapBusinessError(error, this.options))));
  }
}

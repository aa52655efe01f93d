import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { catchError, type Observable, throwError } from 'rxjs';
import type { WrapBusinessErrorOptions } from '../decorators/definition-options.js';
import { ToolCallException } from '../protocol/exceptions.js';
import { isControlFlow } from '../protocol/protocol-errors.js';
import { describeError } from './error-table.js';

/** What `@WrapBusinessError` adds, as the innermost interceptor of an MCP call. */
export class BusinessErrorInterceptor implements NestInterceptor {
  constructor(private readonly options: WrapBusinessErrorOptions) {}

  intercept(_context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return next
      .handle()
      .pipe(
        catchError((error: unknown) =>
          throwError(() =>
            this.matches(error) ? new ToolCallException(describeError(error), { cause: error }) : error,
          ),
        ),
      );
  }

  private matches(error: unknown): boolean {
    const { only, unless = [] } = this.options;
    const isAnyOf = (classes: NonNullable<typeof only>): boolean =>
      [classes].flat().some((type) => error instanceof type);
    return (
      !isControlFlow(error) &&
      !(error instanceof ToolCallException) &&
      !isAnyOf(unless) &&
      (only === undefined || isAnyOf(only))
    );
  }
}

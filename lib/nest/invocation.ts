import {
  type ExecutionContext,
  ForbiddenException,
  HttpStatus,
  type PipeTransform,
  ValidationPipe,
} from '@nestjs/common';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { isObservable, type Observable, tap } from 'rxjs';
import type { Call } from '../context/call.js';
import type { McpRequest } from '../options/module-options.js';
import { isInputRequired, McpException, ToolCallException } from '../protocol/exceptions.js';
import { after, failure, isThenable, type MaybePromise, settle } from '../protocol/maybe-promise.js';
import { invalidRequest, isControlFlow } from '../protocol/protocol-errors.js';
import { isToolResult } from '../results/content.js';
import { NOT_CALLED, type Returned } from '../results/envelope.js';
import type { Chain, NestParts } from './enhancers.js';
import { describeError, statusOf } from './error-table.js';
import type { MethodHost } from './method-host.js';
import type { CallScope, Parameter } from './parameter.js';
import { ResponseStandIn } from './response-stand-in.js';

const CONTEXT_TYPE = 'mcp' as 'http';

/** One call's way through a method's guards, interceptors, pipes and filters. */
export class Invocation implements CallScope {
  values: unknown = undefined;
  private original: unknown = NOT_CALLED;
  private interruption: unknown = undefined;
  private contextArguments: unknown[] | undefined = undefined;

  constructor(
    readonly call: Call,
    readonly request: McpRequest,
    private readonly host: MethodHost,
    private readonly parameters: readonly Parameter[],
    private readonly chain: Chain,
    private readonly nest: NestParts,
  ) {}

  /** Fails if a guard denies the call. */
  authorize(): Promise<void> | undefined {
    return this.chain.guards.length > 0 ? this.runGuards() : undefined;
  }

  run(): MaybePromise<Returned> {
    this.interruption = undefined;
    return settle(
      () => this.intercept(),
      (value) => {
        if (this.interruption) throw this.interruption;
        return { value, original: this.original };
      },
      (thrown) => this.fail(thrown),
    );
  }

  private async runGuards(): Promise<void> {
    const { guards, instance } = this.chain;
    try {
      if (
        await this.nest.guardsConsumer.tryActivate(
          guards,
          this.argumentsForNest(),
          instance,
          this.host.method,
          CONTEXT_TYPE,
        )
      )
        return;
      throw (
        (this.argumentsForNest()[1] as ResponseStandIn).toException(new ForbiddenException()) ??
        new ForbiddenException('Forbidden resource')
      );
    } catch (thrown) {
      // No filter can turn a denial into a result.
      const { error = thrown } =
        statusOf(thrown) === HttpStatus.UNAUTHORIZED ? {} : await this.filter(thrown);
      throw statusOf(error) === HttpStatus.UNAUTHORIZED
        ? invalidRequest(describeError(error), HttpStatus.UNAUTHORIZED)
        : error;
    }
  }

  private intercept(): MaybePromise<unknown> {
    const { interceptors, instance } = this.chain;
    const outcome =
      interceptors.length === 0
        ? this.callMethod()
        : this.nest.interceptorsConsumer.intercept(
            interceptors,
            this.argumentsForNest(),
            instance,
            this.host.method,
            async () => this.callMethod(),
            CONTEXT_TYPE,
          );
    return after(outcome, (value) => (isObservable(value) ? this.lastValueOf(value) : value));
  }

  private fail(thrown: unknown): MaybePromise<Returned> {
    const isInterrupted = this.interruption || this.call.abortReason || this.call.conversation?.isPaused;
    if (isInterrupted || this.chain.filters.length === 0) return failure(this.interruption ?? thrown);
    return this.filter(thrown).then(({ error = thrown, result }) => {
      if (result) return { value: result, original: result };
      throw error;
    });
  }

  /** Validates the parameters that are validated by way of their pipes, as those of a route are. */
  async rehearse(): Promise<void> {
    for (const [index, parameter] of this.parameters.entries())
      if (parameter.validate) await this.pipe(parameter, this.chain.pipes[index]!);
  }

  executionContext(): ExecutionContext {
    return this.contextOver(this.argumentsForNest());
  }

  /** `args` are those of the parameters that are bound already. */
  private callMethod(args: unknown[] = []): MaybePromise<unknown> {
    const { instance, pipes } = this.chain;
    while (args.length < this.parameters.length) {
      const parameter = this.parameters[args.length]!;
      const applied = pipes[args.length]!;
      const value =
        applied.length > 0 || parameter.validate ? this.pipe(parameter, applied) : parameter.read(this);
      if (isThenable(value)) return after(value, (bound) => this.callMethod([...args, bound]));
      args.push(value);
    }
    if (this.call.abortReason) throw this.call.abortReason;
    return settle(
      () => (instance as Record<string, MethodHost['method']>)[this.host.methodName]!(...args),
      (result) => {
        if (isObservable(result)) return this.observe(result);
        this.call.hasReturned = true;
        return (this.original = result);
      },
      (error) => {
        this.noteFailure(error);
        return failure(error);
      },
    );
  }

  private async pipe(parameter: Parameter, pipes: readonly PipeTransform[]): Promise<unknown> {
    // A ValidationPipe passes over what reflection calls an Array or an Object.
    const isTyped = ![Array, Object, undefined].includes(parameter.piping?.metadata.metatype as never);
    const validates =
      parameter.validate && !(isTyped && pipes.some((pipe) => pipe instanceof ValidationPipe));
    const built = validates ? await parameter.validate!(this) : undefined;
    const plain = await parameter.read(this);
    let value = plain;
    for (const pipe of pipes) value = await pipe.transform(value, { ...parameter.piping!.metadata });
    if (validates && value === plain) return built;
    parameter.restore?.(value, this);
    return value;
  }

  private observe(source: Observable<unknown>): Observable<unknown> {
    this.original = undefined;
    return source.pipe(
      tap({
        next: (value) => (this.original = value),
        error: (error: unknown) => this.noteFailure(error),
        complete: () => (this.call.hasReturned = true),
      }),
    );
  }

  /** Kept here, so that no interceptor can hide it. */
  private noteFailure(error: unknown): void {
    if (isInputRequired(error)) this.interruption = error;
  }

  private lastValueOf(source: Observable<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      let last: unknown;
      const subscription = source.subscribe({
        next: (value) => (last = value),
        error: reject,
        complete: () => resolve(last),
      });
      this.call.onAbort((reason) => {
        subscription.unsubscribe();
        reject(reason);
      });
    });
  }

  /** What the app's filter makes of an error: what it throws, returns or would have written. */
  private async filter(error: unknown): Promise<{ error?: unknown; result?: unknown }> {
    if (isControlFlow(error)) return {};
    // A catch-all filter knows nothing of these two, and would make a 500 of them.
    const isAddressedToClient = error instanceof ToolCallException || error instanceof McpException;
    const filter = this.chain.filters.find(({ exceptionMetatypes: types }) =>
      types.length === 0
        ? !isAddressedToClient
        : types.some((type) => error instanceof type && !(isAddressedToClient && type === Error)),
    );
    if (!filter) return {};
    const args = this.createArguments();
    try {
      let returned = await filter.func(error, this.contextOver(args));
      if (isObservable(returned)) returned = await this.lastValueOf(returned);
      if (isToolResult(returned) && this.call.kind === 'tool') return { result: returned };
      return {
        error:
          (args[1] as ResponseStandIn).toException(error) ?? (returned instanceof Error ? returned : error),
      };
    } catch (rethrown) {
      return { error: rethrown };
    }
  }

  private argumentsForNest(): unknown[] {
    return (this.contextArguments ??= this.createArguments());
  }

  private createArguments(): unknown[] {
    return [
      this.request,
      new ResponseStandIn(this.request, this.call.client.exchange.response),
      () => {},
      this.call,
    ];
  }

  private contextOver(args: unknown[]): ExecutionContext {
    const context = new ExecutionContextHost(args, this.host.classRef, this.host.method);
    context.setType(CONTEXT_TYPE);
    return context;
  }
}

import { AsyncResource } from 'node:async_hooks';
import {
  type CanActivate,
  type ExecutionContext,
  ForbiddenException,
  HttpStatus,
  type PipeTransform,
} from '@nestjs/common';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { isObservable, type Observable, tap } from 'rxjs';
import type { Call } from '../context/call.js';
import { EndpointRefusal } from '../context/exchange.js';
import { hasIdentified } from '../core/access.js';
import type { GuardOptions, Invocation } from '../core/invoker.js';
import type { McpRequest } from '../options/module-options.js';
import { isInputRequired, McpException, ToolCallException } from '../protocol/exceptions.js';
import { invalidRequest, isControlFlow } from '../protocol/protocol-errors.js';
import { isToolResult } from '../results/content.js';
import { NOT_CALLED, type Returned } from '../results/envelope.js';
import { describeError, statusOf } from '../results/error-results.js';
import { isJsonObject } from '../utils/json.js';
import { messageOf } from '../utils/logging.js';
import { after, isThenable, type MaybePromise, settle } from '../utils/maybe-promise.js';
import type { Chain, Enhancers } from './enhancers.js';
import type { MethodHost } from './method-host.js';
import { hasOwnMetadata } from './own-metadata.js';
import type { CallScope, Parameter } from './parameter.js';
import { ResponseStandIn } from './response-stand-in.js';

/** Guards that begin with `if (context.getType() !== 'http') return true` would let any other type through. */
const CONTEXT_TYPE = 'http';

/** One call's way through a method's guards, interceptors, pipes and filters. */
export class MethodInvocation implements Invocation, CallScope {
  readonly request: McpRequest;
  values: unknown = undefined;
  scope: AsyncResource | undefined = undefined;
  private original: unknown = NOT_CALLED;
  private interruption: unknown = undefined;
  private contextArguments: unknown[] | undefined = undefined;

  constructor(
    readonly call: Call,
    private readonly host: MethodHost,
    private readonly parameters: readonly Parameter[],
    private readonly chain: Chain,
    private readonly enhancers: Enhancers,
  ) {
    this.request = call.client.exchange.request;
  }

  authorize(options: GuardOptions): MaybePromise<void> {
    if (this.chain.guards.length > 0) return this.runGuards(options);
    return options.afterGlobalGuards?.({ isDenied: false, hasIdentified: false });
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

  private async runGuards({ isCounted, afterGlobalGuards, passed }: GuardOptions): Promise<void> {
    const { chain, request, host } = this;
    const { user } = request;

    let stage: 'global' | 'between' | 'own' = afterGlobalGuards ? 'global' : 'own';
    // A guard of its own, since one loop keeps what a guard puts into the async context for the next.
    const between: CanActivate = {
      canActivate() {
        stage = 'between';
        return after(
          afterGlobalGuards!({ isDenied: false, hasIdentified: hasIdentified(request, user) }),
          () => !!(stage = 'own'),
        );
      },
    };
    const guards = afterGlobalGuards
      ? chain.guards.toSpliced(chain.globalGuardCount, 0, between)
      : this.guardsBeyond(passed);
    // `between` waits, so what a later guard stores with `enterWith` would be lost, where a route keeps it.
    if (afterGlobalGuards && chain.guards.length > chain.globalGuardCount)
      guards.push({ canActivate: () => !!(this.scope = new AsyncResource('McpGuards')) });
    const handler = isCounted ? host.method : this.enhancers.throttling.uncounted(host.method);
    const args = this.argumentsForNest();
    let thrown: unknown;
    try {
      if (
        await this.enhancers.parts.guardsConsumer.tryActivate(
          guards,
          args,
          chain.instance,
          handler,
          CONTEXT_TYPE,
        )
      )
        return;
      thrown =
        (args[1] as ResponseStandIn).toException(new ForbiddenException()) ??
        new ForbiddenException('Forbidden resource');
    } catch (error) {
      if ((stage as string) === 'between') throw error;
      thrown = error;
    }
    const isUnauthorized = statusOf(thrown) === HttpStatus.UNAUTHORIZED;
    if (stage === 'global') {
      const unauthorized = isUnauthorized ? new EndpointRefusal({ error: thrown }) : undefined;
      await afterGlobalGuards!({
        isDenied: true,
        unauthorized,
        isRateLimited: statusOf(thrown) === HttpStatus.TOO_MANY_REQUESTS,
        hasIdentified: hasIdentified(request, user),
      });
    }
    // No filter can turn a denial into a result.
    const { error = thrown } = isUnauthorized ? {} : await this.filter(thrown);
    throw statusOf(error) === HttpStatus.UNAUTHORIZED
      ? invalidRequest(describeError(error), 'unauthorized')
      : error;
  }

  /** A guard that has passed runs again only if this method's metadata could change its verdict. */
  private guardsBeyond(passed: Invocation | undefined): CanActivate[] {
    const { guards } = this.chain;
    if (!(passed instanceof MethodInvocation) || hasOwnMetadata(this.host)) return guards;
    return guards.filter((guard) => !passed.chain.guards.includes(guard));
  }

  private intercept(): MaybePromise<unknown> {
    const { interceptors, instance } = this.chain;
    const outcome =
      interceptors.length === 0
        ? this.callMethod()
        : this.enhancers.parts.interceptorsConsumer.intercept(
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
    if (isInterrupted || this.chain.filters.length === 0) throw this.interruption ?? thrown;
    return this.filter(thrown).then(({ error = thrown, result }) => {
      if (result) return { value: result, original: result };
      throw error;
    });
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
      const value = applied.length > 0 ? this.pipe(parameter, applied) : parameter.read(this);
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
        throw error;
      },
    );
  }

  private async pipe(parameter: Parameter, pipes: readonly PipeTransform[]): Promise<unknown> {
    let value = await parameter.read(this);
    for (const pipe of pipes) value = await pipe.transform(value, { ...parameter.piping!.metadata });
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
      // What an RPC exception filter throws for its client.
      const isReply = isJsonObject(rethrown) && !(rethrown instanceof Error) && rethrown.status === 'error';
      return { error: isReply ? new ToolCallException(messageOf(rethrown), { cause: error }) : rethrown };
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

import { Call } from '../context/call.js';
import type { AmbientCall } from '../context/framework-types.js';
import { McpConnection } from '../context/mcp-connection.js';
import { requireFeatures } from '../protocol/client-features.js';
import { withoutRawJson } from '../protocol/encoding.js';
import { isInputRequired } from '../protocol/exceptions.js';
import type { McpResult } from '../protocol/wire-types.js';
import { refuseArguments } from '../results/argument-errors.js';
import type { Returned } from '../results/envelope.js';
import { describeError, isClientError, toClientError } from '../results/error-results.js';
import { toolError } from '../results/tool-results.js';
import { ActiveSet } from '../utils/active-set.js';
import { after, type MaybePromise, recover, settle } from '../utils/maybe-promise.js';
import type { Access } from './access.js';
import { type AskingStrategy, type CallTarget, type ClientRequest, Execution } from './client-request.js';
import type { EndpointPolicy } from './endpoint-policy.js';
import type { McpCall, McpHandOver, McpRunOptions } from './extension-api.js';
import { type Extensions, throughHooks } from './extensions.js';
import type { GlobalVerdict, GuardOptions, Invocation } from './invoker.js';

/** How a call differs from one that a client makes itself. */
export interface ExecuteOptions {
  /** The call that makes this one. */
  readonly parent?: Call;
  /** For a stored call, whose guards have passed before, and which ends only when its signal says so. */
  readonly stored?: McpRunOptions;
  /** In place of the request's own. */
  readonly asking?: AskingStrategy;
}

const OWN_CALL: ExecuteOptions = {};
/** Shared, since a getter made for each call keeps that call in memory until a full collection. */
const PRINCIPAL: PropertyDescriptor = {
  enumerable: true,
  get(this: McpCall): string | undefined {
    return this.connection.principal;
  },
};

/** The one way to a definition: scopes, guards, `onCall`, the asking strategy, and then the method. */
export class CallExecutor {
  private readonly running = new ActiveSet<Call>();
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly access: Access,
    private readonly policy: EndpointPolicy,
    private readonly extensions: Extensions,
    private readonly ambient: AmbientCall,
  ) {}

  execute(
    request: ClientRequest,
    target: CallTarget,
    options: ExecuteOptions = OWN_CALL,
  ): MaybePromise<McpResult> {
    const call = callFor(request, target, options);
    const work = (): MaybePromise<McpResult> =>
      this.behindGuards(request, target, call, options, (invocation, answer) => {
        if (target.afterGuards) return target.afterGuards(invocation);
        const mayAsk = this.ambient.isNeeded || target.definition.invoker.takesAsker !== false;
        if (!answer) return this.run(new Execution(request, target, invocation, mayAsk), options);
        refuseArguments(target.input.issues, call.name);
        return target.toResult(answer);
      });
    return recover(
      () => this.supervise(call, work, target.definition.options.timeout, options === OWN_CALL),
      (error) => conclude(error, call, target.uri),
    );
  }

  /** Fails, with what a guard has thrown, unless the caller could make the call. No rate limit counts it. */
  async authorize(request: ClientRequest, target: CallTarget): Promise<void> {
    const call = callFor(request, target, OWN_CALL);
    const work = (): MaybePromise<McpResult> =>
      this.behindGuards(request, target, call, OWN_CALL, () => ({}));
    await this.supervise(call, work, target.definition.options.timeout, true);
  }

  /** Gives the work its time limit and its ambient call. With `isDrained`, a shutdown waits for it. */
  supervise<Result>(
    call: Call,
    work: () => MaybePromise<Result>,
    timeout: number | undefined,
    isDrained: boolean,
  ): MaybePromise<Result> {
    if (timeout) call.limitTo(timeout);
    const leave = isDrained ? this.running.add(call) : undefined;
    const end = (): void => {
      if (!call.isSuspended) call.end();
      leave?.();
      if (this.running.size === 0) this.onIdle?.();
    };
    return settle(
      () => call.race(this.ambient.run(call, work)),
      (result) => (end(), result),
      (error) => {
        end();
        throw error;
      },
    );
  }

  abortAllOf(principal: string, reason: Error): void {
    for (const call of this.running.values())
      if (this.access.isOwnedBy(call.client.exchange, principal)) call.abort(reason);
  }

  /** Waits for the running calls, and aborts those that take longer than `timeout`. */
  async drain(timeout: number, reason: Error): Promise<void> {
    if (this.running.size === 0) return;
    const timer = setTimeout(() => this.running.values().forEach((call) => call.abort(reason)), timeout);
    await new Promise<void>((resolve) => (this.onIdle = resolve));
    clearTimeout(timer);
  }

  private behindGuards(
    request: ClientRequest,
    { definition }: CallTarget,
    call: Call,
    { stored, parent }: ExecuteOptions,
    proceed: (invocation: Invocation, answer: Returned | void) => MaybePromise<McpResult>,
  ): MaybePromise<McpResult> {
    if (stored) return after(definition.invoker.open(call), (invocation) => proceed(invocation));
    const { exchange } = request;
    const { endpoint } = exchange;
    const isCounted = !request.isFollowUp;
    const begin = (): void => {
      if (call.abortReason) throw call.abortReason;
      call.isMuted = false;
      if (isCounted) endpoint?.markCounted();
      this.access.requireScopes(definition, exchange, false);
    };
    const isDeferred = !!endpoint?.isDeferred && !parent;
    const { user } = exchange.request;
    const admit = (verdict: GlobalVerdict): Promise<void> =>
      this.policy.admit(request, definition, verdict, user).then(begin);
    const guards: GuardOptions = { isCounted, afterGlobalGuards: isDeferred ? admit : undefined };
    if (isDeferred) call.isMuted = true;
    else begin();
    return after(definition.invoker.open(call), (invocation) => {
      if (invocation.close) call.onEnd(() => invocation.close!());
      return after(invocation.authorize(guards), (answer) => {
        if (call.abortReason) throw call.abortReason;
        this.access.requireScopes(definition, exchange, true);
        const { scope } = invocation;
        return scope
          ? scope.runInAsyncScope(proceed, undefined, invocation, answer)
          : proceed(invocation, answer);
      });
    });
  }

  private run(
    execution: Execution,
    { asking = execution.request.asking, stored }: ExecuteOptions,
  ): MaybePromise<McpResult> {
    const { request, target, call } = execution;
    const { definition } = target;
    if (definition.options.requires) requireFeatures(request, definition.options.requires);
    if (definition.kind === 'method') return after(execution.validate(), execution.run);
    const hooks = this.extensions.aroundCallsOf(definition.info);
    if (hooks.length === 0) return asking.execute(execution);
    const view: Omit<McpCall, 'principal'> = {
      kind: call.kind as McpCall['kind'],
      name: call.name,
      arguments: call.args,
      definition: definition.info,
      isStored: !!stored,
      connection: new McpConnection(() => call),
    };
    Object.defineProperty(view, 'principal', PRINCIPAL);
    return throughHooks<McpResult, McpHandOver>(
      hooks,
      (each, next) => each.onCall!(view as McpCall, next),
      async (handOver) =>
        withoutRawJson(
          await recover(
            () => asking.execute(execution, handOver),
            (error) => asToolError(error, call),
          ),
        ),
    );
  }
}

function callFor(
  request: ClientRequest,
  { kind, definition, input, args }: CallTarget,
  { parent, stored }: ExecuteOptions,
): Call {
  const given = definition.invoker.input.withDefaults(args ?? input.value);
  const call = new Call(request, kind, definition.name, given, parent, stored?.onProgress);
  if (parent) parent.onAbort((reason) => call.abort(reason));
  else request.attach(call);
  return call;
}

/** An error that is meant for the model is a tool's result. */
function asToolError(error: unknown, call: Call): McpResult {
  if (call.kind === 'tool' && isClientError(error)) return toolError(describeError(error));
  throw error;
}

/** What a thrown value becomes: a tool's error result, or else an error that the client may see, which is thrown. */
export function conclude(error: unknown, call: Call, uri?: string): McpResult {
  if (call.kind === 'tool' && isClientError(error)) return asToolError(error, call);
  // The question of a nested call pauses the call that made it.
  throw call.parent && isInputRequired(error)
    ? error
    : toClientError(error, `${call.kind} ${call.name}`, uri);
}

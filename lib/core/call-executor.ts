import { Call, type McpCallKind } from '../context/call.js';
import type { Client } from '../context/exchange.js';
import type { AmbientCall } from '../context/framework-types.js';
import type { Work } from '../eras/stateless/stateless-asking.js';
import { requireFeatures } from '../protocol/client-features.js';
import type { MethodResult } from '../protocol/wire-types.js';
import { refuseArguments } from '../results/argument-errors.js';
import type { Returned } from '../results/envelope.js';
import { concludeFailure } from '../results/error-results.js';
import type { ConvertedInput } from '../schema/input-schema.js';
import { ActiveSet } from '../utils/active-set.js';
import type { JsonObject } from '../utils/json.js';
import { after, type MaybePromise, settle } from '../utils/maybe-promise.js';
import type { Access } from './access.js';
import type { ClientRequest } from './client-request.js';
import type { Definition } from './definition.js';
import type { EndpointPolicy } from './endpoint-policy.js';
import type { GuardOptions, Invocation } from './invoker.js';

/** What a request asks of a definition. */
export interface CallTarget {
  readonly kind: McpCallKind;
  readonly definition: Definition;
  readonly input: ConvertedInput;
  /** What guards see, if it is more than the input. */
  readonly args?: JsonObject;
  readonly uri?: string;
}

export type Encoder = (returned: Returned) => MaybePromise<MethodResult>;

interface Supervision<Result> {
  readonly timeout?: number;
  work(): MaybePromise<Result>;
  /** Makes a result of a failure, or throws. */
  conclude(error: unknown): Result;
  onEnd?(): void;
}

/** The one door to a definition: scopes, then guards, then whatever the request came for. */
export class CallExecutor {
  private readonly running = new ActiveSet<Call>();
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly access: Access,
    private readonly policy: EndpointPolicy,
    private readonly ambient: AmbientCall,
  ) {}

  /** Runs the definition's method. */
  perform(request: ClientRequest, target: CallTarget, encode: Encoder): MaybePromise<MethodResult> {
    return this.guarded(request, target, (invocation, answer) => {
      const { definition } = target;
      if (answer) return (refuseArguments(target.input.issues, definition.info.name), encode(answer));
      if (definition.options.requires) requireFeatures(request, definition.options.requires);
      return request.era.execute(request, invocation.call, definition, workOf(invocation, target, encode));
    });
  }

  /** Runs `admitted` if the caller could run the definition's method. */
  guarded(
    request: ClientRequest,
    target: CallTarget,
    admitted: (invocation: Invocation, answer: Returned | void) => MaybePromise<MethodResult>,
  ): MaybePromise<MethodResult> {
    const { definition } = target;
    const { exchange, isFollowUp } = request;
    const { endpoint } = exchange;
    const call = callFor(request, target);
    let untrack: (() => void) | undefined;
    let opened: Invocation | undefined;
    const begin = (): void => {
      if (call.abortReason) throw call.abortReason;
      call.isSuspended = false;
      if (!isFollowUp) endpoint?.markCounted();
      this.access.requireScopes(definition, exchange);
      untrack = request.era.track(request, call);
    };
    const options: GuardOptions = { isCounted: !isFollowUp };
    if (endpoint?.isDeferred) {
      const { user } = exchange.request;
      call.isSuspended = true;
      options.afterGlobalGuards = (verdict) =>
        this.policy.admit(request, definition, verdict, user).then(begin);
    } else begin();
    const authorize = (invocation: Invocation): MaybePromise<MethodResult> =>
      after((opened = invocation).authorize(options), (answer) => {
        if (call.abortReason) throw call.abortReason;
        return admitted(invocation, answer);
      });
    return this.supervise(call, {
      timeout: definition.options.timeout,
      work: () => after(definition.invoker.open(call), authorize),
      conclude: (error) => concludeFailure(error, call, target.uri),
      onEnd() {
        untrack?.();
        opened?.close?.();
      },
    });
  }

  /** Gives the work its time limit and its ambient call, and lets a shutdown find it. */
  supervise<Result>(
    call: Call,
    { timeout, work, conclude, onEnd }: Supervision<Result>,
  ): MaybePromise<Result> {
    if (timeout) call.limitTo(timeout);
    const leave = this.running.add(call);
    const end = (): void => {
      if (!call.isSuspended) call.end();
      leave();
      onEnd?.();
      if (this.running.size === 0) this.onIdle?.();
    };
    return settle(
      () => call.race(this.ambient.run(call, work)),
      (result) => (end(), result),
      (error) => (end(), conclude(error)),
    );
  }

  /** Waits for the running calls, and aborts those that take longer than `timeout`. */
  async drain(timeout: number, reason: Error): Promise<void> {
    if (this.running.size === 0) return;
    const timer = setTimeout(() => this.running.values().forEach((call) => call.abort(reason)), timeout);
    await new Promise<void>((resolve) => (this.onIdle = resolve));
    clearTimeout(timer);
  }
}

export function callFor(client: Client, { kind, definition, input, args }: CallTarget): Call {
  return new Call(
    client,
    kind,
    definition.info.name,
    definition.invoker.input.withDefaults(args ?? input.value),
  );
}

export function workOf(invocation: Invocation, { definition, input }: CallTarget, encode: Encoder): Work {
  const accept = (values: unknown): void => {
    refuseArguments(input.issues, definition.info.name);
    invocation.values = values;
  };
  return {
    validate: () => after(definition.invoker.input.build(input), accept),

    run: () => after(invocation.run(), encode),
  };
}

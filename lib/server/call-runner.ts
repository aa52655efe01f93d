import { Call, type McpCallKind } from '../context/call.js';
import type { Client } from '../context/exchange.js';
import type { AmbientCall } from '../context/framework-types.js';
import type { Work } from '../interactions/round-trips.js';
import { refuseArguments } from '../invocation/argument-errors.js';
import { concludeFailure } from '../invocation/error-table.js';
import type { Invocation } from '../invocation/invocation.js';
import { requireFeatures } from '../protocol/client-features.js';
import { isThenable, type JsonObject } from '../protocol/json.js';
import type { MethodResult } from '../protocol/wire-types.js';
import type { Definition } from '../registry/definition.js';
import type { Returned } from '../results/envelope.js';
import type { ConvertedInput } from '../schema/input-schema.js';
import type { Access } from './access.js';
import type { ClientRequest } from './client-request.js';

/** What a request asks of a definition. */
export interface Errand {
  readonly kind: McpCallKind;
  readonly definition: Definition;
  readonly input: ConvertedInput;
  /** What guards see, if it is more than the input. */
  readonly args?: JsonObject;
  readonly uri?: string;
}

export type Encoder = (returned: Returned) => Promise<MethodResult>;

/** The one door to a definition: scopes, then guards, then whatever the request came for. */
export class CallRunner {
  private readonly running = new Set<Call>();
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly access: Access,
    private readonly ambient: AmbientCall,
  ) {}

  /** Runs the definition's method. */
  perform(request: ClientRequest, errand: Errand, encode: Encoder): Promise<MethodResult> {
    return this.guarded(request, errand, (invocation) => {
      const { definition } = errand;
      if (definition.options.requires) requireFeatures(request, definition.options.requires);
      return request.era.conduct(request, invocation.call, definition, workOf(invocation, errand, encode));
    });
  }

  /** Runs `admitted` if the caller could run the definition's method. */
  async guarded(
    request: ClientRequest,
    errand: Errand,
    admitted: (invocation: Invocation) => Promise<MethodResult>,
  ): Promise<MethodResult> {
    const { definition } = errand;
    this.access.requireScopes(definition, request.exchange);
    const call = callFor(request, errand);
    const untrack = request.era.track(request, call);
    try {
      return await this.supervise(call, definition.options.timeout, async () => {
        const opening = definition.invoker.open(call);
        const invocation = isThenable(opening) ? await opening : opening;
        if (invocation.isGuarded) await invocation.authorize();
        if (call.abortReason) throw call.abortReason;
        return await admitted(invocation);
      });
    } catch (error) {
      return concludeFailure(error, call, errand.uri);
    } finally {
      untrack?.();
    }
  }

  /** Gives the work its time limit and its ambient call, and lets a shutdown find it. */
  async supervise<Result>(
    call: Call,
    timeout: number | undefined,
    work: () => Promise<Result>,
  ): Promise<Result> {
    if (timeout) call.limitTo(timeout);
    this.running.add(call);
    try {
      return await call.race(this.ambient.run(call, work));
    } finally {
      if (!call.isSuspended) call.end();
      this.running.delete(call);
      if (this.running.size === 0) this.onIdle?.();
    }
  }

  /** Waits for the running calls, and aborts those that take longer than `timeout`. */
  async drain(timeout: number, reason: Error): Promise<void> {
    if (this.running.size === 0) return;
    const timer = setTimeout(() => this.running.forEach((call) => call.abort(reason)), timeout);
    await new Promise<void>((resolve) => (this.onIdle = resolve));
    clearTimeout(timer);
  }
}

export function callFor(client: Client, { kind, definition, input, args }: Errand): Call {
  return new Call(
    client,
    kind,
    definition.info.name,
    definition.invoker.plan.input.withDefaults(args ?? input.value),
  );
}

export function workOf(invocation: Invocation, { definition, input }: Errand, encode: Encoder): Work {
  const accept = (values: unknown): undefined => {
    refuseArguments(input.findings, definition.info.name);
    invocation.values = values;
  };
  return {
    validate() {
      const values = definition.invoker.plan.input.build(input);
      return values instanceof Promise ? values.then(accept) : accept(values);
    },
    rehearse: () => invocation.rehearse(),
    run: () => invocation.run().then(encode),
  };
}

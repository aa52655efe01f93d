import type { Call } from '../context/call.js';
import type { Invocation, Invoker } from '../core/invoker.js';
import type { InputSchema } from '../schema/input-schema.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Chain, ChainSource, Enhancers } from './enhancers.js';
import type { MethodHost } from './method-host.js';
import { MethodInvocation } from './method-invocation.js';
import type { ParameterPlan } from './parameter.js';

/** Calls a method directly, behind the enhancers that Nest would give a route. */
export class MethodInvoker implements Invoker {
  readonly input: InputSchema;
  private chain: ChainSource | undefined = undefined;
  private preparation: Promise<void> | undefined = undefined;

  constructor(
    readonly host: MethodHost,
    private readonly plan: ParameterPlan,
    private readonly enhancers: Enhancers,
  ) {
    this.input = plan.input;
  }

  prepare(): Promise<void> {
    return (this.preparation ??= this.enhancers.prepare(this.host, this.plan.parameters).then((chain) => {
      this.chain = chain;
    }));
  }

  open(call: Call): MaybePromise<Invocation> {
    const { chain } = this;
    if (!chain) return this.prepare().then(() => this.open(call));
    if (typeof chain !== 'function') return this.invocation(call, chain);
    return chain(call.client.exchange.request).then((scoped) => this.invocation(call, scoped));
  }

  private invocation(call: Call, chain: Chain): Invocation {
    return new MethodInvocation(call, this.host, this.plan.parameters, chain, this.enhancers);
  }
}

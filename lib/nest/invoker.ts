import type { Call } from '../context/call.js';
import type { McpRequest } from '../options/module-options.js';
import type { MaybePromise } from '../protocol/maybe-promise.js';
import type { Chain, Enhancers } from './enhancers.js';
import { Invocation } from './invocation.js';
import type { MethodHost } from './method-host.js';
import type { ParameterPlan } from './parameter.js';

/** A method, compiled: all that a call needs is resolved before the first one. */
export class Invoker {
  private chain: Chain | ((request: object) => Promise<Chain>) | undefined = undefined;
  private preparation: Promise<void> | undefined = undefined;

  constructor(
    readonly host: MethodHost,
    readonly plan: ParameterPlan,
    private readonly enhancers: Enhancers,
  ) {}

  prepare(): Promise<void> {
    return (this.preparation ??= this.enhancers.prepare(this.host, this.plan.parameters).then((chain) => {
      this.chain = chain;
    }));
  }

  open(call: Call): MaybePromise<Invocation> {
    const { chain } = this;
    if (!chain) return this.prepare().then(() => this.open(call));
    const real = call.client.exchange.request;
    const request = this.plan.viewOf?.(real, call.args) ?? real;
    if (typeof chain !== 'function') return this.invocation(call, request, chain);
    return chain(request).then((scoped) => this.invocation(call, request, scoped));
  }

  private invocation(call: Call, request: McpRequest, chain: Chain): Invocation {
    return new Invocation(call, request, this.host, this.plan.parameters, chain, this.enhancers.parts);
  }
}

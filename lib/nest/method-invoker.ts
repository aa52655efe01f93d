import type { Call } from '../context/call.js';
import type { Invocation, Invoker } from '../core/invoker.js';
import type { InputSchema } from '../schema/input-schema.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Chain, ChainSource, Enhancers } from './enhancers.js';
import { type MethodHost, placeOf } from './method-host.js';
import { MethodInvocation } from './method-invocation.js';
import { hasOwnMetadata } from './own-metadata.js';
import { takesAsker } from './parameter-binding.js';
import type { Parameter, ParameterPlan } from './parameter.js';

/** Calls a method directly, behind the enhancers that Nest would give a route. */
export class MethodInvoker implements Invoker {
  readonly place: string;
  readonly hasOwnMetadata: boolean;
  readonly takesAsker: boolean | undefined;
  readonly input: InputSchema;
  private chain: ChainSource | undefined = undefined;
  private preparation: Promise<void> | undefined = undefined;

  constructor(
    private readonly host: MethodHost,
    private readonly plan: ParameterPlan,
    private readonly enhancers: Enhancers,
    private readonly hasEnhancers = true,
  ) {
    this.takesAsker = host.wrapper && takesAsker(host);
    this.place = placeOf(host);
    this.hasOwnMetadata = hasOwnMetadata(host);
    this.input = plan.input;
  }

  prepare(): Promise<void> {
    const { host, plan, enhancers } = this;
    if (!this.hasEnhancers)
      this.preparation ??= Promise.resolve(void (this.chain = bareChain(host, plan.parameters)));
    return (this.preparation ??= enhancers.prepare(host, plan.parameters).then((chain) => {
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

function bareChain({ instance }: MethodHost, parameters: readonly Parameter[]): Chain {
  return {
    instance,
    guards: [],
    globalGuardCount: 0,
    interceptors: [],
    globalInterceptorCount: 0,
    filters: [],
    pipes: parameters.map(() => []),
  };
}

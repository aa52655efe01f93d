import type { Call } from '../../context/call.js';
import type { GuardOptions, Invocation, Invoker } from '../../core/invoker.js';
import type { Returned } from '../../results/envelope.js';
import type { InputSchema } from '../../schema/input-schema.js';
import { after, type MaybePromise } from '../../utils/maybe-promise.js';
import { placeOf } from '../method-host.js';
import { hasOwnMetadata } from '../own-metadata.js';
import { takesAsker } from '../parameter-binding.js';
import { RouteExchange } from './route-exchange.js';
import type { Route } from './route.js';

export class RouteInvoker implements Invoker {
  readonly place: string;
  readonly hasOwnMetadata: boolean;
  readonly takesAsker: boolean;
  readonly input: InputSchema;
  readonly pathVariables: readonly string[];

  constructor(private readonly route: Route) {
    this.takesAsker = takesAsker(route.host);
    this.place = placeOf(route.host);
    this.hasOwnMetadata = hasOwnMetadata(route.host);
    this.input = route.input;
    this.pathVariables = route.line.paths.flatMap(({ variables }) => [...variables.keys()]);
  }

  prepare(): Promise<void> {
    return this.route.input.validation.prepare();
  }

  open(call: Call): MaybePromise<Invocation> {
    return after(this.route.app.ready(), () => new RouteInvocation(call, this.route));
  }
}

/** One call of a route tool. Its request goes as far as the last guard, and waits there until the call is run. */
class RouteInvocation implements Invocation {
  values: unknown = undefined;
  private waiting: RouteExchange | undefined = undefined;

  constructor(
    readonly call: Call,
    private readonly route: Route,
  ) {}

  authorize(options: GuardOptions): Promise<Returned | void> {
    this.waiting = new RouteExchange(this.call, this.route, options);
    return this.waiting.passGuards();
  }

  async run(): Promise<Returned> {
    // After a manual step the method runs again, which takes a new request.
    const early = this.waiting ? undefined : await this.authorize({ isCounted: false });
    const exchange = this.waiting!;
    this.waiting = undefined;
    return early ?? exchange.runHandler();
  }

  close(): void {
    this.waiting?.abandon();
  }
}

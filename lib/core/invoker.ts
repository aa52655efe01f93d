import { AsyncResource } from 'node:async_hooks';
import type { Call } from '../context/call.js';
import type { EndpointRefusal } from '../context/exchange.js';
import type { Returned } from '../results/envelope.js';
import type { InputSchema } from '../schema/input-schema.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** How the global guards have judged a call, with its definition as their handler. */
export interface GlobalVerdict {
  readonly isDenied: boolean;
  /** Set if the denial is a 401. */
  readonly unauthorized?: EndpointRefusal;
  /** Whether the denial is a 429. */
  readonly isRateLimited?: boolean;
  /** Whether they set `request.user` to someone in particular. */
  readonly hasIdentified: boolean;
  /** Of a route's request, whose URL and method are not the endpoint's. */
  readonly hasReadUrl?: boolean;
  readonly hasReadMethod?: boolean;
}

export interface GuardOptions {
  /** False for what belongs to a call that a rate limit has counted already. */
  readonly isCounted: boolean;
  /** Runs between the global guards and the definition's own, also after a denial. Its failure comes first. */
  afterGlobalGuards?(verdict: GlobalVerdict): MaybePromise<void>;
  /** Guards that this request has passed for another method. */
  readonly passed?: Invocation;
}

/** One call's way to the app's code. */
export interface Invocation {
  readonly call: Call;
  /** The validated arguments. */
  values: unknown;
  /** Fails if a guard denies the call. Gives a value if the app has answered before its guards were through. */
  authorize(options: GuardOptions): MaybePromise<Returned | void>;
  /** The async context that the guards have left, where it is not that of `authorize`'s caller. */
  readonly scope?: AsyncResource;
  run(): MaybePromise<Returned>;
  /** The call is over. Lets go of a call that was authorized and never run. */
  close?(): void;
}

/** A provider's method or a route, compiled: all that a call needs is resolved before the first one. */
export interface Invoker {
  /** Where it is in the app, for messages. */
  readonly place: string;
  /** Whether it carries something, such as `@Public()`, by which a global guard may exempt it. */
  readonly hasOwnMetadata: boolean;
  /** Whether a parameter of its own can ask the client. `undefined` for a handler that is given them all. */
  readonly takesAsker: boolean | undefined;
  readonly input: InputSchema;
  /** The arguments that go into a route's path. */
  readonly pathVariables?: readonly string[];
  prepare(): Promise<void>;
  open(call: Call): MaybePromise<Invocation>;
}

import type { Call, CallSource } from './call.js';

/** The base of the framework types. */
export abstract class CallBound {
  readonly #source: CallSource;

  /** @internal */
  constructor(source: CallSource) {
    this.#source = source;
  }

  /** @internal */
  protected call(): Call {
    return this.#source();
  }
}

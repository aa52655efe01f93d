import { CallBound } from './call-bound.js';

/** Tells a method that nobody waits for it any more: the client cancelled, it timed out, or the app is closing. */
export class Cancellation extends CallBound {
  /** Pass it to `fetch` and the like. */
  get signal(): AbortSignal {
    return this.call().signal;
  }

  /** Whether the call has been given up. Ask it between the steps of a long loop. */
  isRequested(): boolean {
    return this.call().abortReason !== undefined;
  }

  /** Ends the method with the signal's reason if the call has been given up. */
  throwIfRequested(): void {
    const reason = this.call().abortReason;
    if (reason) throw reason;
  }
}

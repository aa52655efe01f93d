import { CallBound } from './call-bound.js';

/** Tells a method that nobody waits for it any more: the client cancelled, it timed out, or the app is closing. */
export class Cancellation extends CallBound {
  /** Pass it to `fetch` and the like. */
  get signal(): AbortSignal {
    return this.call().signal;
  }

  isRequested(): boolean {
    return this.call().abortReason !== undefined;
  }

  throwIfRequested(): void {
    const reason = this.call().abortReason;
    if (reason) throw reason;
  }
}

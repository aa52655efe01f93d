import { CallBound } from './call-bound.js';

/** Tells the client how far the call has come. */
export class Progress extends CallBound {
  /** Does nothing if the client asked for no progress, or if `done` has not grown since the last report. */
  report(done: number, total?: number, message?: string): void {
    this.call().reportProgress(done, total, message);
  }
}

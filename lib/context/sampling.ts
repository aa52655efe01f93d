import { ClientAsker } from './client-asker.js';
import type { SamplingAnswer, SamplingOptions } from './questions/question-types.js';
import { samplingQuestion } from './questions/sampling.question.js';

/** Asks the client's model. 2026-07-28 deprecates sampling, but clients that declare it still serve it. */
export class Sampling extends ClientAsker {
  /** Waits for the model's reply. Under replay, what comes before the `await` runs again in each round. */
  createMessage(options: SamplingOptions): Promise<SamplingAnswer> {
    return this.ask(options.key, (call) => samplingQuestion(call, options));
  }

  /** Whether this client can be asked with `createMessage`. */
  isSupported(): boolean {
    return this.supports('sampling');
  }

  /** Whether `createMessage` may be given `tools`. */
  isToolUseSupported(): boolean {
    return this.supports('sampling.tools');
  }
}

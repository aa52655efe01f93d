import { ClientAsker } from './client-asker.js';
import type { SamplingAnswer, SamplingOptions } from './question-types.js';
import { samplingQuestion } from './questions.js';

/** Asks the client's model. 2026-07-28 deprecates sampling, but clients that declare it still serve it. */
export class Sampling extends ClientAsker {
  createMessage(options: SamplingOptions): Promise<SamplingAnswer> {
    return this.ask(options.key, (call) => samplingQuestion(call, options));
  }

  isSupported(): boolean {
    return this.supports('sampling');
  }

  /** Whether `createMessage` may be given `tools`. */
  isToolUseSupported(): boolean {
    return this.supports('sampling.tools');
  }
}

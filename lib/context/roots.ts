import type { Root } from '../protocol/wire-types.js';
import { ClientAsker } from './client-asker.js';
import type { QuestionOptions } from './questions/question-types.js';
import { rootsQuestion } from './questions/roots.question.js';

/** Asks where the client lets the server work. 2026-07-28 deprecates roots, but clients that declare them still serve them. */
export class Roots extends ClientAsker {
  /** Asks the client for its roots. It fails the call if the client cannot be asked for them. */
  list(options: QuestionOptions = {}): Promise<Root[]> {
    return this.ask(options.key, rootsQuestion);
  }

  /** Whether this client can be asked with `list`. */
  isSupported(): boolean {
    return this.supports('roots');
  }
}

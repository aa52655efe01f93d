import type { Root } from '../protocol/wire-types.js';
import { ClientAsker } from './client-asker.js';
import type { QuestionOptions } from './question-types.js';
import { rootsQuestion } from './questions.js';

/** Asks where the client lets the server work. 2026-07-28 deprecates roots, but clients that declare them still serve them. */
export class Roots extends ClientAsker {
  list(options: QuestionOptions = {}): Promise<Root[]> {
    return this.ask(options.key, rootsQuestion);
  }

  isSupported(): boolean {
    return this.supports('roots');
  }
}

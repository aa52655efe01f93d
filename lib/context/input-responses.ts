import type { InputRequest, Root } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { Conversation } from './conversation.contract.js';
import type { FormAnswer, SamplingAnswer } from './questions/question-types.js';

/** The answers to the method's last `inputRequired`. All of them are there, and valid, or none is. */
export class InputResponses {
  readonly #answers: Conversation['manualAnswers'];

  /** @internal */
  constructor(answers: Conversation['manualAnswers']) {
    this.#answers = answers;
  }

  /** True until the method has asked for something. */
  isEmpty(): boolean {
    return this.#answers.size === 0;
  }

  /** Whether the last `inputRequired` asked under this key. */
  has(key: string): boolean {
    return this.#answers.has(key);
  }

  /** `content` is a plain object that satisfies the form's published schema. */
  getElicitationResponse<Value = JsonObject>(key: string): FormAnswer<Value> | undefined {
    return this.find(key, 'elicitation/create');
  }

  /** `undefined` if no sampling was asked for under this key. */
  getSamplingResponse(key: string): SamplingAnswer | undefined {
    return this.find(key, 'sampling/createMessage');
  }

  /** `undefined` if no roots were asked for under this key. */
  getRootsResponse(key: string): Root[] | undefined {
    return this.find(key, 'roots/list');
  }

  private find<Answer>(key: string, method: InputRequest['method']): Answer | undefined {
    const entry = this.#answers.get(key);
    return entry?.method === method ? (entry.answer as Answer) : undefined;
  }
}

import { CLIENT_FEATURES, type ClientFeature, requireFeatures } from '../protocol/client-features.js';
import { InputRequiredException } from '../protocol/exceptions.js';
import { expectRejection } from '../utils/expected-rejections.js';
import { CallBound } from './call-bound.js';
import type { Call } from './call.js';
import { InputResponses } from './input-responses.js';
import { batchQuestions } from './questions/batch.js';
import type { InteractionRequest } from './questions/question-types.js';
import type { Question } from './questions/question.js';

/** One step of a method that drives its own rounds. */
export interface InputRequiredOptions {
  /** The questions, under the keys that `inputResponses()` finds their answers by. */
  requests?: Record<string, InteractionRequest>;
  /** Comes back from `requestState()`. The client can neither read nor change it. */
  state?: string;
}

/** What the four types that ask the client share: the manual style. */
export abstract class ClientAsker extends CallBound {
  /** Whether the client has a session, over which the server can send requests of its own. */
  isServerInitiatedRequestSupported(): boolean {
    return this.call().conversation?.isLive ?? false;
  }

  /** Throw it to end this run. The method is called again once the client has answered, in either era. */
  inputRequired({ requests = {}, state }: InputRequiredOptions): InputRequiredException {
    const questions = batchQuestions(this.call(), requests);
    return new InputRequiredException({
      requests: Object.fromEntries(questions.map(([key, question]) => [key, question.request(key)])),
      state,
    });
  }

  /** The `state` of the last `inputRequired`. */
  requestState(): string | undefined {
    return this.call().requireConversation().manualState;
  }

  /** The answers to the last `inputRequired`. */
  inputResponses(): InputResponses {
    return new InputResponses(this.call().requireConversation().manualAnswers);
  }

  /** @internal */
  protected supports(feature: ClientFeature): boolean {
    const { client, conversation } = this.call();
    return (conversation?.canAsk ?? true) && CLIENT_FEATURES[feature].isMet(client);
  }

  /** @internal */
  protected ask<Answer>(key: string | undefined, create: (call: Call) => Question<Answer>): Promise<Answer> {
    return this.start((call) => {
      const question = create(call);
      requireFeatures(call.client, question.features);
      return question.resolve(call.requireConversation().keyFor(key, question.identity));
    });
  }

  /**
   * A pause rejects every open question, also one that the method has not awaited yet.
   * @internal
   */
  protected start<Result>(work: (call: Call) => Promise<Result>): Promise<Result> {
    const result = (async (): Promise<Result> => work(this.call()))();
    result.catch(expectRejection);
    return result;
  }
}

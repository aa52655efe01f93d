import type { MaybePromise } from '../utils/maybe-promise.js';
import { ClientAsker } from './client-asker.js';
import { batchQuestions } from './questions/batch.js';
import type { InteractionAnswer, InteractionRequest } from './questions/question-types.js';

/** Batches questions, and keeps side effects from repeating when a method is replayed. */
export class McpInteractions extends ClientAsker {
  /** The same in every round of a call: use it as an idempotency key. */
  get callId(): string {
    return this.call().requireConversation().callId;
  }

  /** Asks several questions in one round, under these keys. */
  all<const Requests extends Record<string, InteractionRequest>>(
    requests: Requests,
  ): Promise<{ [Key in keyof Requests]: InteractionAnswer<Requests[Key]> }> {
    return this.start(async (call) => {
      const conversation = call.requireConversation();
      const answers = batchQuestions(call, requests).map(async ([key, question]) => [
        key,
        await question.resolve(conversation.keyFor(key, question.identity)),
      ]);
      return Object.fromEntries(await Promise.all(answers));
    });
  }

  /**
   * In a tool with `task: { start: 'manual' }`, makes the call a task, which replays the method with its answers.
   * It does nothing in the task itself, or for a client that gets an ordinary call.
   */
  startTask(): Promise<void> {
    return this.start(async (call) => call.requireConversation().handOver?.());
  }

  /** Runs the step in one round only. Its result is kept as JSON, so a `Date` comes back as a string. */
  once<Result>(key: string, step: () => MaybePromise<Result>): Promise<Result> {
    return this.start((call) => call.requireConversation().once(key, step) as Promise<Result>);
  }
}

import type { Call } from '../context/call.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { Memory } from './base.conversation.js';
import { ReplayConversation } from './replay.conversation.js';

/** Replay of a stored call, where a finished `once` step is stored before the method goes on. */
export class StoredConversation extends ReplayConversation {
  constructor(
    call: Call,
    maxRounds: number,
    memory: Memory,
    private readonly checkpoint: () => Promise<unknown>,
  ) {
    super(call, maxRounds, memory);
  }

  protected override async runStep(
    key: string,
    step: () => MaybePromise<unknown>,
  ): Promise<string | undefined> {
    if (this.call.abortReason) throw this.call.abortReason;
    const json = await super.runStep(key, step);
    await this.checkpoint();
    return json;
  }
}

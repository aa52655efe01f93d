import type { Call } from '../context/call.js';
import { InputRequiredException } from '../protocol/exceptions.js';
import { internalError } from '../protocol/protocol-errors.js';
import type { InputRequest, McpResult } from '../protocol/wire-types.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import { logger } from '../utils/logging.js';
import { type MaybePromise, settle } from '../utils/maybe-promise.js';
import { BaseConversation, type Memory, type Run } from './base.conversation.js';
import { Pause } from './pause.js';

export const NEEDS_REPLAY =
  "a tool that asks starts again after each answer, so it must say that it may: give it readOnlyHint, idempotentHint or mrtrMode: 'replay'";

export function cannotReplay({ name }: Call): Error {
  const problem = `${name} cannot ask here: ${NEEDS_REPLAY}`;
  logger.error(problem);
  return internalError(problem);
}

/** Ends the run at an open question. The next run starts afresh, and finds the answer in memory. */
export class ReplayConversation extends BaseConversation {
  readonly isLive: boolean = false;
  override readonly isReplayed: boolean = true;
  private isHandingOver = false;
  private open: Map<string, { request: InputRequest; slot: string }> | undefined = undefined;
  private unwinding: Promise<never> | undefined = undefined;

  /** `unclaimed` are the answers of a retry that came without a state. */
  constructor(
    call: Call,
    maxRounds: number,
    memory?: Memory,
    private readonly unclaimed?: JsonObject,
    private readonly canHandOver = false,
  ) {
    super(call, maxRounds, memory);
  }

  execute(run: Run): MaybePromise<McpResult | Pause> {
    return settle<McpResult, McpResult | Pause>(
      () => this.drive(run),
      (result) => (this.isPaused ? this.endRound() : result),
      (error) => {
        if (this.isPaused) return this.endRound();
        throw error;
      },
    );
  }

  private async endRound(): Promise<Pause> {
    if (this.call.hasReturned) {
      throw new Error(
        'The method caught the pause of a question and returned. It may have acted already, so it is not replayed. ' +
          "Rethrow when isInputRequired(error), or use mrtrMode: 'continuation'.",
      );
    }
    if (this.steps) await Promise.allSettled(this.steps.values());
    this.countRound();
    return Pause.of(this.open ?? [], this.isHandingOver && !this.open);
  }

  handOver(): Promise<void> | undefined {
    this.isHandingOver = this.canHandOver;
    return this.isHandingOver ? this.pause() : undefined;
  }

  protected async obtain(key: string, request: InputRequest, slot: string): Promise<unknown> {
    const isChosen = this.keysInUse?.get(key) ?? true;
    const volunteered = this.unclaimed && isChosen ? getOwn(this.unclaimed, key) : undefined;
    if (volunteered != null) {
      delete this.unclaimed![key];
      return volunteered;
    }
    if (!this.isPaused) (this.open ??= new Map()).set(key, { request, slot });
    return this.pause();
  }

  protected override runStep(key: string, step: () => MaybePromise<unknown>): Promise<string | undefined> {
    return this.unwinding ?? super.runStep(key, step);
  }

  protected override passTurn(): Promise<void> {
    return this.pause();
  }

  /** Waits a turn of the event loop, so that questions started together go out together. */
  protected pause(): Promise<never> {
    if (this.memory.runsOnce) return Promise.reject(cannotReplay(this.call));
    return (this.unwinding ??= new Promise((_resolve, reject) =>
      setImmediate(() => {
        this.isPaused = true;
        reject(new InputRequiredException());
      }),
    ));
  }
}

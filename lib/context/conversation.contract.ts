import type { InputRequest } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** How one call reaches its client with a question. Each strategy in `interactions/` is one of these. */
export interface Conversation {
  /** The same in every round. */
  readonly callId: string;
  /** Whether the server can send the client a request of its own. */
  readonly isLive: boolean;
  /** False if nothing can carry a question, whatever the client declares. */
  readonly canAsk: boolean;
  /** Whether an answer makes the method start again. */
  readonly isReplayed: boolean;
  /** Whether a question has begun to unwind the method. */
  readonly isPaused: boolean;
  /** What the method's last manual step kept, and the answers to it. */
  readonly manualState: string | undefined;
  readonly manualAnswers: ReadonlyMap<string, { readonly method: string; readonly answer: unknown }>;
  /** A key that no other question of this run has, and that the same question gets again in the next. */
  keyFor(chosen: string | undefined, identity: InputRequest): string;
  ask(key: string, request: InputRequest): Promise<JsonObject>;
  /** The user consented to a page but has not finished there. Resolves when it is worth checking again. */
  awaitVisit(key: string, request: InputRequest): Promise<JsonObject>;
  once(key: string, step: () => MaybePromise<unknown>): Promise<unknown>;
  /** Only where an extension would take the call over. */
  handOver?(): Promise<void> | undefined;
}

import type { Call } from '../context/call.js';
import type { Client } from '../context/client.js';
import { readAnswer } from '../protocol/answers.js';
import { ToolCallException } from '../protocol/exceptions.js';
import type { InputRequest, McpResult } from '../protocol/wire-types.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import { BaseConversation, type Run } from './base.conversation.js';
import { Pause } from './pause.js';

interface OpenQuestion {
  readonly request: InputRequest;
  readonly slot: string;
  resolve(answer: unknown): void;
  reject(reason: Error): void;
}

/** Keeps the method suspended in this process between rounds, so that it runs once. */
export class ContinuationConversation extends BaseConversation {
  readonly isLive: boolean = false;
  private readonly open = new Map<string, OpenQuestion>();
  private outcome: MaybePromise<McpResult> | undefined;
  private wake: (() => void) | undefined;

  /** `reserve` throws if no more calls may be suspended. */
  constructor(
    call: Call,
    maxRounds: number,
    private readonly reserve: (conversation: ContinuationConversation) => void,
  ) {
    super(call, maxRounds);
    call.onAbort((reason) => this.dropQuestions(reason));
  }

  /** Rejects those that are still open. */
  dropQuestions(reason?: Error): void {
    for (const question of this.open.values())
      question.reject(reason ?? new ToolCallException('The call is over'));
    this.open.clear();
  }

  async start(run: Run): Promise<McpResult | Pause> {
    this.outcome = this.call.race(this.drive(run));
    return this.finishRound();
  }

  resume(client: Client, responses: JsonObject): Promise<McpResult | Pause> {
    const answers = [...this.open]
      .filter(([key]) => getOwn(responses, key) != null)
      .map(([key, question]) => ({
        key,
        question,
        answer: readAnswer(question.request.method, responses[key]),
      }));
    this.call.resume(client);
    for (const { key, question, answer } of answers) {
      this.open.delete(key);
      question.resolve(answer);
    }
    this.pauseSoon();
    return this.finishRound();
  }

  protected obtain(key: string, request: InputRequest, slot: string): Promise<unknown> {
    this.reserve(this);
    this.pauseSoon();
    return new Promise((resolve, reject) => this.open.set(key, { request, slot, resolve, reject }));
  }

  /** Waits a turn of the event loop, so that questions started together go out together. */
  private pauseSoon(): void {
    setImmediate(() => this.open.size > 0 && this.wake?.());
  }

  private async finishRound(): Promise<McpResult | Pause> {
    const result = await Promise.race([this.outcome!, new Promise<void>((resolve) => (this.wake = resolve))]);
    if (result) return result;
    this.countRound();
    this.call.isSuspended = true;
    return Pause.of(this.open);
  }
}

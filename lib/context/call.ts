import { notificationMessage, RawJson } from '../protocol/encoding.js';
import { ToolCallException } from '../protocol/exceptions.js';
import { identifierText } from '../protocol/messages.js';
import type { JsonObject } from '../utils/json.js';
import { isThenable, type MaybePromise } from '../utils/maybe-promise.js';
import type { Client } from './client.js';
import type { Conversation } from './conversation.contract.js';

/** What a request asks of a method. */
export type McpCallKind = 'tool' | 'prompt' | 'resource' | 'completion' | 'subscription' | 'method';

export type ProgressListener = (done: number, total?: number, message?: string) => void;

/** One run of a user's method, as the framework types see it. */
export class Call {
  conversation: Conversation | undefined = undefined;
  abortReason: Error | undefined = undefined;
  /** Set when the method itself has returned, whatever interceptors make of it. */
  hasReturned = false;
  /** A continuation between two rounds. */
  isSuspended = false;
  /** Until its caller is known, it sends nothing. */
  isMuted = false;
  private endListener: (() => void) | undefined = undefined;

  private isOver = false;
  private lastProgress = -Infinity;
  private progressToken: string | undefined = undefined;
  private controller: AbortController | undefined = undefined;
  private abortListeners: ((reason: Error) => void)[] = [];
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(
    private latestClient: Client,
    readonly kind: McpCallKind,
    readonly name: string,
    readonly args: JsonObject,
    /** The call that made this one through `McpCalls`. */
    readonly parent?: Call,
    /** Takes the place of progress notifications. */
    private readonly onProgress?: ProgressListener,
  ) {}

  get client(): Client {
    return this.parent?.client ?? this.latestClient;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.abortReason) this.controller.abort(this.abortReason);
    return this.controller.signal;
  }

  requireConversation(): Conversation {
    if (this.conversation) return this.conversation;
    throw new Error(
      'The client can be asked only from a tool, a prompt or a resource, not from a guard, a validator or a completion',
    );
  }

  limitTo(timeout: number): void {
    this.timer = setTimeout(
      () => this.abort(new ToolCallException(`${this.name} timed out after ${timeout} ms`)),
      timeout,
    ).unref();
  }

  abort(reason: Error): void {
    if (this.abortReason || this.isOver) return;
    this.abortReason = reason;
    for (const listener of this.abortListeners.splice(0)) listener(reason);
    this.controller?.abort(reason);
  }

  onAbort(listener: (reason: Error) => void): void {
    if (this.abortReason) listener(this.abortReason);
    else this.abortListeners.push(listener);
  }

  /** Settles as the work does, or as soon as the call is aborted. */
  race<T>(work: MaybePromise<T>): MaybePromise<T> {
    if (!isThenable(work)) return work;
    return new Promise((resolve, reject) => {
      this.onAbort(reject);
      work.then(resolve, reject);
    });
  }

  /** Moves a continuation to the request of its next round. */
  resume(client: Client): void {
    this.latestClient = client;
    this.isSuspended = false;
    this.progressToken = undefined;
    this.lastProgress = -Infinity;
  }

  onEnd(listener: () => void): void {
    if (this.isOver) listener();
    else this.endListener = listener;
  }

  end(): void {
    this.isOver = true;
    this.endListener?.();
    clearTimeout(this.timer);
  }

  notify(method: string, params: JsonObject): void {
    if (this.isOver || this.isSuspended || this.isMuted || this.abortReason) return;
    this.client.exchange.channel.send(notificationMessage(method, params));
  }

  reportProgress(done: number, total: number | undefined, message: string | undefined): void {
    if (this.parent) return this.parent.reportProgress(done, total, message);
    if (this.onProgress) return this.onProgress(done, total, message);
    const { meta, exchange, revision } = this.client;
    const token = (this.progressToken ??= identifierText(
      meta.progressToken,
      'progressToken',
      exchange.source,
    ));
    // The specification wants each value larger than the last.
    if (token === undefined || !Number.isFinite(done) || done <= this.lastProgress) return;
    this.lastProgress = done;
    this.notify('notifications/progress', {
      progressToken: new RawJson(token),
      progress: done,
      total: Number.isFinite(total) ? total : undefined,
      message: message !== undefined && revision.progressMessage ? String(message) : undefined,
    });
  }
}

/** Finds the call that a framework type serves: a fixed one, or the one in progress. */
export type CallSource = () => Call;

import type { Call } from '../context/call.js';
import type { Client } from '../context/client.js';
import type { Settings } from '../options/settings.js';
import { ToolCallException } from '../protocol/exceptions.js';
import { internalError, invalidParams } from '../protocol/protocol-errors.js';
import type { InputRequest, McpResult } from '../protocol/wire-types.js';
import { type Capacity, OUT_OF_MEMORY, REQUEST_BYTES, sizeOfJson } from '../store/capacity.js';
import type { FairCap, McpHolder, McpShare } from '../store/fair-cap.js';
import { estimateValues } from '../utils/json-values.js';
import type { JsonObject } from '../utils/json.js';
import type { Run } from './base.conversation.js';
import { ContinuationConversation } from './continuation.conversation.js';
import { Pause } from './pause.js';

/** Names one round of a suspended call. */
export interface ContinuationTicket {
  readonly owner: string;
  readonly callId: string;
  readonly round: number;
}

/** A round that has ended with open questions, and what resumes the call. */
export class Suspension {
  constructor(
    readonly requests: Record<string, InputRequest>,
    readonly ticket: ContinuationTicket,
  ) {}
}

interface Entry {
  readonly conversation: ContinuationConversation;
  readonly principal: string;
  readonly slot: McpShare;
  readonly memory: McpShare;
  bytes: number;
  /** The last round that `bytes` counts. */
  counted?: Client;
  expiry?: NodeJS.Timeout;
}

/** The calls that are suspended in this process: capped, and freed when their client does not come back. */
export class Continuations {
  /** A box is emptied with its call, which the map's old tables would keep until a full collection. */
  private readonly entries = new Map<string, { entry?: Entry }>();
  private readonly cap: FairCap;

  constructor(
    private readonly settings: Settings,
    private readonly instanceId: string,
    private readonly capacity: Capacity,
  ) {
    this.cap = capacity.cap('maxContinuations', settings.maxContinuations);
  }

  get size(): number {
    return this.entries.size;
  }

  start(call: Call, run: Run): Promise<McpResult | Suspension> {
    const conversation = new ContinuationConversation(call, this.settings.maxRounds, (asking) =>
      this.reserve(asking),
    );
    return this.settle(conversation, conversation.start(run));
  }

  callOf(ticket: ContinuationTicket): Call {
    return this.entryOf(ticket).conversation.call;
  }

  /** `round` is the call that stands for this round's request, and whose guards have passed. */
  resume(ticket: ContinuationTicket, round: Call, responses: JsonObject): Promise<McpResult | Suspension> {
    const entry = this.entryOf(ticket);
    const { conversation } = entry;
    if (!conversation.call.isSuspended || conversation.memory.round !== ticket.round)
      throw invalidParams('requestState has been used already');
    const outcome = conversation.resume(round.client, responses);
    clearTimeout(entry.expiry);
    round.onAbort((reason) => conversation.call.abort(reason));
    return this.settle(conversation, outcome);
  }

  /** Those of one principal, or all. */
  abortSuspended(reason: Error, owner?: string): void {
    for (const { entry } of this.entries.values())
      if (entry?.conversation.call.isSuspended && entry.principal === (owner ?? entry.principal))
        this.free(entry.conversation, reason);
  }

  private entryOf({ callId }: ContinuationTicket): Entry {
    const entry = this.entries.get(callId)?.entry;
    if (entry) return entry;
    throw invalidParams(
      'This call is over: it has finished, its server has stopped, or it waited longer than continuationTimeout. Start it again.',
    );
  }

  private reserve(conversation: ContinuationConversation): void {
    const { client } = conversation.call;
    const entry = this.entries.get(conversation.callId)?.entry ?? this.add(conversation);
    if (entry.counted === client) return;
    const { source } = client.exchange;
    const bytes = entry.bytes + REQUEST_BYTES + sizeOfJson(source.length, estimateValues(source));
    if (!entry.memory.resize(bytes)) throw internalError(OUT_OF_MEMORY);
    Object.assign(entry, { bytes, counted: client });
  }

  private add(conversation: ContinuationConversation): Entry {
    const { server, exchange } = conversation.call.client;
    const principal = server.principalOf(exchange);
    const holder: McpHolder = {
      account: server.accountOf(exchange),
      evict: () =>
        this.free(conversation, new ToolCallException('The call was ended to make room for other callers')),
    };
    const slot = this.cap.take(1, holder);
    if (!slot)
      throw internalError(
        `Too many calls are waiting for an answer: the limit is ${this.cap.limit} (maxContinuations). Try again later.`,
      );
    const entry = { conversation, principal, slot, memory: this.capacity.memory.take(0, holder)!, bytes: 0 };
    this.entries.set(conversation.callId, { entry });
    return entry;
  }

  private async settle(
    conversation: ContinuationConversation,
    round: Promise<McpResult | Pause>,
  ): Promise<McpResult | Suspension> {
    try {
      const outcome = await round;
      if (!(outcome instanceof Pause)) return outcome;
      const { callId, memory } = conversation;
      const { continuationTimeout } = this.settings;
      const expire = (): void =>
        this.free(
          conversation,
          new ToolCallException(`The client did not answer within ${continuationTimeout} ms`),
        );
      this.entries.get(callId)!.entry!.expiry = setTimeout(expire, continuationTimeout).unref();
      return new Suspension(outcome.requests, { owner: this.instanceId, callId, round: memory.round });
    } finally {
      if (!conversation.call.isSuspended) this.free(conversation);
    }
  }

  private free(conversation: ContinuationConversation, reason?: Error): void {
    const { call, memory } = conversation;
    const box = this.entries.get(memory.callId ?? '') ?? {};
    clearTimeout(box.entry?.expiry);
    box.entry?.slot.release();
    box.entry?.memory.release();
    box.entry = undefined;
    this.entries.delete(memory.callId ?? '');
    if (reason) call.abort(reason);
    conversation.dropQuestions();
    call.end();
  }
}

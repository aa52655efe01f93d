import type { Caller, Exchange } from '../context/exchange.js';
import { LONGEST_TIMER } from '../options/option-readers.js';
import type { Settings } from '../options/settings.js';
import { McpUnavailableException } from '../protocol/exceptions.js';
import { shuttingDown } from '../protocol/protocol-errors.js';
import { normalizeUri } from '../protocol/uri.js';
import type { DefinitionKind } from '../protocol/wire-types.js';
import { type Capacity, OUT_OF_MEMORY } from '../store/capacity.js';
import type { FairCap, McpShare } from '../store/fair-cap.js';
import type { JsonObject } from '../utils/json.js';
import type { Access } from './access.js';

export type ListName = 'tools' | 'prompts' | 'resources';

export const LIST_NAMES: readonly ListName[] = ['tools', 'prompts', 'resources'];

export const uriTopic = (uri: string): string => `uri ${normalizeUri(uri)}`;

/** A topic's entries in two sets and a map. */
const TOPIC_BYTES = 300;

/** An open notification stream, and what it listens to. */
export class Listener {
  readonly topics = new Set<string>();
  end: () => void = () => {};
  caller: Caller | undefined = undefined;
  topicBytes = 0;
  memory: McpShare | undefined = undefined;

  constructor(readonly deliver: (method: string, params: JsonObject) => void) {}
}

/** Delivers notifications to the streams of this process that asked for them. */
export class Subscriptions {
  private readonly listeners = new Set<Listener>();
  private readonly byTopic = new Map<string, Set<Listener>>();
  private readonly changedLists = new Set<ListName>();
  private isClosed = false;

  private readonly cap: FairCap;

  constructor(
    private readonly settings: Settings,
    private readonly capacity: Capacity,
    private readonly access: Access,
  ) {
    this.cap = capacity.cap('maxStreams', settings.maxStreams);
  }

  get size(): number {
    return this.listeners.size;
  }

  /** Resolves when the client leaves, its token expires, or the server ends the stream. */
  hold(
    listener: Listener,
    exchange: Caller & Pick<Exchange, 'channel' | 'link'>,
    topics: Iterable<string>,
  ): Promise<void> {
    if (this.isClosed) throw shuttingDown();
    const { maxStreams, maxStreamAge } = this.settings;
    const { channel, auth, link } = exchange;
    // A link is the one client of its process, and nothing would open its stream again.
    listener.caller = link ? undefined : exchange;
    const holder = {
      account: link ? ' ' : this.access.accountOf(exchange),
      evict: (): void => listener.end(),
    };
    const slot = this.cap.take(1, holder);
    if (!slot)
      throw new McpUnavailableException(`Too many open streams: the limit is ${maxStreams} (maxStreams)`);
    listener.memory = this.capacity.memory.take(0, holder);
    this.listeners.add(listener);
    const lifetime = Math.min(
      (auth?.expiresAt ?? Infinity) - Date.now(),
      maxStreamAge > 0 && !link ? maxStreamAge : Infinity,
    );
    const expiry = lifetime < LONGEST_TIMER ? setTimeout(() => listener.end(), lifetime).unref() : undefined;
    const ended = new Promise<void>((resolve) => {
      listener.end = () => {
        clearTimeout(expiry);
        for (const topic of listener.topics) this.unwatch(listener, topic);
        this.listeners.delete(listener);
        slot.release();
        listener.memory!.release();
        resolve();
      };
    });
    for (const topic of topics) this.watch(listener, topic);
    if (!this.listeners.has(listener)) throw new McpUnavailableException(OUT_OF_MEMORY);
    channel.onClose(listener.end);
    return ended;
  }

  endAllOf(principal: string): void {
    for (const listener of this.listeners)
      if (listener.caller && this.access.isOwnedBy(listener.caller, principal)) listener.end();
  }

  watch(listener: Listener, topic: string): void {
    if (!this.listeners.has(listener) || listener.topics.has(topic)) return;
    if (!listener.memory!.resize((listener.topicBytes += TOPIC_BYTES + topic.length))) return listener.end();
    listener.topics.add(topic);
    this.byTopic.getOrInsertComputed(topic, () => new Set()).add(listener);
  }

  unwatch(listener: Listener, topic: string): void {
    const listeners = this.byTopic.get(topic);
    if (listener.topics.delete(topic))
      listener.memory!.resize((listener.topicBytes -= TOPIC_BYTES + topic.length));
    if (listeners?.delete(listener) && listeners.size === 0) this.byTopic.delete(topic);
  }

  emit(topic: string, method: string, params: JsonObject): void {
    for (const listener of this.byTopic.get(topic) ?? []) listener.deliver(method, params);
  }

  /** Many changes in one turn make one notification. */
  listChanged(kind: DefinitionKind): void {
    if (this.listeners.size === 0) return;
    if (this.changedLists.size === 0) {
      queueMicrotask(() => {
        for (const list of this.changedLists) this.emit(list, `notifications/${list}/list_changed`, {});
        this.changedLists.clear();
      });
    }
    this.changedLists.add(kind === 'resourceTemplate' ? 'resources' : `${kind}s`);
  }

  close(): void {
    this.isClosed = true;
    for (const listener of this.listeners) listener.end();
  }
}

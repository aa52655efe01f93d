import type { Exchange } from '../context/exchange.js';
import { LONGEST_TIMER } from '../options/option-readers.js';
import { McpUnavailableException } from '../protocol/exceptions.js';
import { shuttingDown } from '../protocol/protocol-errors.js';
import { normalizeUri } from '../protocol/uri.js';
import type { DefinitionKind } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';

export type ListName = 'tools' | 'prompts' | 'resources';

export const LIST_NAMES: readonly ListName[] = ['tools', 'prompts', 'resources'];

export const uriTopic = (uri: string): string => `uri ${normalizeUri(uri)}`;

/** An open notification stream, and what it listens to. */
export class Listener {
  readonly topics = new Set<string>();
  end: () => void = () => {};

  constructor(readonly deliver: (method: string, params: JsonObject) => void) {}
}

/** Delivers notifications to the streams of this process that asked for them. */
export class Subscriptions {
  private readonly listeners = new Set<Listener>();
  private readonly byTopic = new Map<string, Set<Listener>>();
  private readonly changedLists = new Set<ListName>();
  private isClosed = false;

  constructor(private readonly maxStreams: number) {}

  get size(): number {
    return this.listeners.size;
  }

  /** Resolves when the client leaves, its token expires, or the server ends the stream. */
  hold(
    listener: Listener,
    { channel, auth }: Pick<Exchange, 'channel' | 'auth'>,
    topics: Iterable<string>,
  ): Promise<void> {
    if (this.isClosed) throw shuttingDown();
    if (this.maxStreams > 0 && this.listeners.size >= this.maxStreams) {
      throw new McpUnavailableException(
        `Too many open streams: the limit is ${this.maxStreams} (maxStreams)`,
      );
    }
    this.listeners.add(listener);
    for (const topic of topics) this.watch(listener, topic);
    return new Promise((resolve) => {
      const lifetime = (auth?.expiresAt ?? Infinity) - Date.now();
      const expiry =
        lifetime < LONGEST_TIMER ? setTimeout(() => listener.end(), lifetime).unref() : undefined;
      listener.end = () => {
        clearTimeout(expiry);
        for (const topic of listener.topics) this.unwatch(listener, topic);
        this.listeners.delete(listener);
        resolve();
      };
      channel.onClose(listener.end);
    });
  }

  watch(listener: Listener, topic: string): void {
    if (!this.listeners.has(listener)) return;
    listener.topics.add(topic);
    this.byTopic.set(topic, (this.byTopic.get(topic) ?? new Set<Listener>()).add(listener));
  }

  unwatch(listener: Listener, topic: string): void {
    const listeners = this.byTopic.get(topic);
    listener.topics.delete(topic);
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

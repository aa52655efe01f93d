import type { Exchange } from '../../context/exchange.js';
import { LIST_NAMES, Listener, type Subscriptions, uriTopic } from '../../core/subscriptions.js';
import { notificationMessage } from '../../protocol/encoding.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import type { JsonObject } from '../../utils/json.js';

interface SubscriptionChange {
  readonly sessionId: string;
  readonly uri: string;
  readonly isOn: boolean;
}

/** The notification streams of sessions. A session may open several, and only its newest is sent anything. */
export class SessionStreams {
  readonly subscriptionChanged: BusEvent<SubscriptionChange>;
  private readonly opened: BusEvent<string>;
  private readonly bySession = new Map<string, Listener[]>();

  constructor(
    private readonly subscriptions: Subscriptions,
    bus: Bus,
  ) {
    this.subscriptionChanged = bus.define('subscription-changed', (change: SubscriptionChange) =>
      this.applyChange(change),
    );
    this.opened = bus.define(
      'stream-opened',
      (sessionId: string, sender) => sender !== bus.instanceId && this.end(sessionId),
    );
  }

  sessionIds(): string[] {
    return [...this.bySession.keys()];
  }

  /** Resolves when the stream ends. `begin` runs once it listens, so that no change can slip in between. */
  async open(sessionId: string, exchange: Exchange, begin?: () => Promise<void>): Promise<void> {
    const streams = this.bySession.get(sessionId) ?? [];
    const listener: Listener = new Listener(
      (method, params) =>
        streams.at(-1) === listener && exchange.channel.send(notificationMessage(method, params)),
    );
    const ended = this.subscriptions.hold(listener, exchange, LIST_NAMES);
    streams.push(listener);
    streams.at(-1 - LIMITS.streamsPerSession)?.end();
    this.bySession.set(sessionId, streams);
    try {
      if (begin) await Promise.all([begin(), this.opened.broadcast(sessionId)]);
      await ended;
    } finally {
      listener.end();
      streams.splice(streams.indexOf(listener), 1);
      if (streams.length === 0) this.bySession.delete(sessionId);
    }
  }

  applyChange({ sessionId, uri, isOn }: SubscriptionChange): void {
    const topic = uriTopic(uri);
    for (const listener of this.bySession.get(sessionId) ?? [])
      this.subscriptions[isOn ? 'watch' : 'unwatch'](listener, topic);
  }

  countSubscriptions(sessionId: string): number {
    return (this.bySession.get(sessionId)?.at(-1)?.topics.size ?? 0) - LIST_NAMES.length;
  }

  notify(sessionId: string, method: string, params: JsonObject): void {
    this.bySession.get(sessionId)?.at(-1)?.deliver(method, params);
  }

  end(sessionId: string): void {
    for (const listener of this.bySession.get(sessionId) ?? []) listener.end();
  }
}

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Client } from '../../context/client.js';
import type { Exchange } from '../../context/exchange.js';
import type { Extensions } from '../../core/extensions.js';
import type { Settings } from '../../options/settings.js';
import { McpUnavailableException } from '../../protocol/exceptions.js';
import { LIMITS } from '../../protocol/limits.js';
import { invalidParams, invalidRequest } from '../../protocol/protocol-errors.js';
import type { McpLogLevel } from '../../protocol/wire-types.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import type { McpCap } from '../../store/fair-cap.js';
import type { McpServerStore, McpSessionRecord } from '../../store/store.contract.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import type { SessionAnswerRouter } from './answer-router.js';
import { SessionCalls } from './session-calls.js';
import type { SessionStreams } from './session-streams.js';

const BUSY_RENEWAL_PERIOD = 1000;
const LONGEST_STREAM_RENEWAL_PERIOD = 60_000;

/** The life of sessions: in the store for HTTP, on the link for stdio. */
export class Sessions {
  readonly calls: SessionCalls;

  private readonly ended: BusEvent<{ sessionId: string; abortsCalls: boolean }>;
  private readonly linked = new Set<string>();
  private readonly timers: NodeJS.Timeout[];

  constructor(
    private readonly settings: Settings,
    private readonly store: McpServerStore,
    bus: Bus,
    private readonly streams: SessionStreams,
    private readonly answerRouter: SessionAnswerRouter,
    private readonly cap: McpCap,
    extensions: Extensions,
  ) {
    this.calls = new SessionCalls(bus);

    this.ended = bus.define('session-ended', ({ sessionId, abortsCalls }) => {
      this.streams.end(sessionId);
      if (abortsCalls) this.calls.abortAll(sessionId, invalidRequest('The session has ended', 'not-found'));
      for (const { hooks } of extensions.all) hooks.onDisconnect?.(sessionId);
    });
    // A running call or an open stream keeps a session from being idle.
    const period = Math.min(
      settings.sessionIdleTimeout > 0 ? settings.sessionIdleTimeout / 3 : Infinity,
      LONGEST_STREAM_RENEWAL_PERIOD,
    );
    const busyFor = bus.isShared ? 2 * BUSY_RENEWAL_PERIOD : 0;
    this.timers = [
      setInterval(
        () => this.renew([...this.calls.keys()], busyFor),
        Math.min(period, BUSY_RENEWAL_PERIOD),
      ).unref(),
      setInterval(() => this.renew(this.streams.sessionIds(), 0), period).unref(),
    ];
  }

  /** On a link it waits for nothing, so that no reply overtakes that to `initialize`. */
  start(session: McpSessionRecord, { exchange, server }: Client): MaybePromise<void> {
    const { link } = exchange;
    if (!link) return this.create(session, server.accountOf(exchange));
    if (link.session) this.streams.end(link.session.id);
    link.session = session;
    this.linked.add(session.id);
    // A refusal means that the server is closing, and the link with it.
    void this.streams
      .open(session.id, { ...exchange, channel: link.channel })
      .catch(() => {})
      .finally(() => this.linked.delete(session.id));
  }

  async end(sessionId: string): Promise<void> {
    await this.store.deleteSession(sessionId);
    await this.ended.broadcast({ sessionId, abortsCalls: true });
  }

  async endAllOf(principal: string): Promise<void> {
    for (const sessionId of await this.store.listSessions(principal)) await this.end(sessionId);
  }

  /** Resolves when the stream ends. `onOpen` runs once it is ready for notifications. */
  listen(sessionId: string, exchange: Exchange, onOpen: () => void): Promise<void> {
    return this.streams.open(sessionId, exchange, async () => {
      for (const [index, uri] of (await this.store.listSubscriptions(sessionId)).entries()) {
        this.streams.applyChange({ sessionId, uri, isOn: true });
        if (index % 20 === 19) await nextTurn();
      }
      onOpen();
    });
  }

  async setLogLevel(sessionId: string, level: McpLogLevel, { link }: Exchange): Promise<void> {
    if (link) link.session!.logLevel = level;
    else await this.store.setLogLevel(sessionId, level);
  }

  async setSubscription(sessionId: string, uri: string, isOn: boolean, { link }: Exchange): Promise<void> {
    const limit = LIMITS.subscriptionsPerClient;
    if (
      isOn &&
      !(link
        ? this.streams.countSubscriptions(sessionId) < limit
        : await this.store.addSubscription(sessionId, uri, limit))
    ) {
      throw invalidParams(`Too many subscriptions: the limit is ${limit}`);
    }
    if (link) return this.streams.applyChange({ sessionId, uri, isOn });
    if (!isOn) await this.store.removeSubscription(sessionId, uri);
    await this.streams.subscriptionChanged.broadcast({ sessionId, uri, isOn });
  }

  close(): void {
    this.timers.forEach(clearInterval);
  }

  private async create(session: McpSessionRecord, account: string): Promise<void> {
    const { created, evicted } = await this.store.createSession(session, this.calls, account);
    if (!created || evicted !== undefined) this.cap.report(created ? 'evicted' : 'refused');
    if (!created)
      throw new McpUnavailableException(
        `All ${this.settings.maxSessions} sessions are busy (maxSessions). Try again later.`,
      );
    if (evicted !== undefined) await this.ended.broadcast({ sessionId: evicted, abortsCalls: false });
  }

  private renew(sessionIds: string[], busyFor: number): void {
    const stored = sessionIds.filter((id) => !this.linked.has(id));
    if (stored.length === 0) return;
    this.store.renewSessions(stored, busyFor).then(
      (gone) => {
        for (const id of gone) {
          this.streams.end(id);
          this.answerRouter.abandon(id);
        }
      },
      // The store is down, which requests report. The next period tries again.
      () => {},
    );
  }
}

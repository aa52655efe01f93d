import type { McpLogLevel } from '../protocol/wire-types.js';
import { ExpiringMap } from '../utils/expiring-map.js';
import type {
  McpBusySessions,
  McpStore,
  McpServerStore,
  McpSessionLimits,
  McpSessionRecord,
} from './store.contract.js';

const CLAIM_SWEEP_PERIOD = 5000;

interface StoredSession {
  readonly record: McpSessionRecord;
  subscriptions?: Set<string>;
  busyUntil?: number;
}

/** The default store: everything stays in this process. */
export class MemoryMcpStore implements McpStore {
  readonly isShared: boolean = false;

  open(_serverId: string, limits: McpSessionLimits): McpServerStore {
    return new MemoryServerStore(limits);
  }
}

class MemoryServerStore implements McpServerStore {
  private readonly sessions: ExpiringMap<StoredSession>;
  private readonly claims = new ExpiringMap<string>(CLAIM_SWEEP_PERIOD);
  private readonly listeners = new Map<string, (message: string) => void>();

  constructor(private readonly limits: McpSessionLimits) {
    this.sessions = new ExpiringMap(limits.sessionIdleTimeout);
  }

  async createSession(
    record: McpSessionRecord,
    busy: McpBusySessions,
  ): Promise<{ created: boolean; evicted?: string }> {
    const { maxSessions } = this.limits;
    let evicted: string | undefined;
    if (maxSessions > 0 && this.sessions.size >= maxSessions) {
      evicted = this.evictLongestIdle(busy);
      if (evicted === undefined) return { created: false };
    }
    this.sessions.set(record.id, { record });
    return { created: true, evicted };
  }

  private evictLongestIdle(busy: McpBusySessions): string | undefined {
    // The iterator skips expired entries, which must make room before a live one does.
    this.sessions.allowStale = true;
    try {
      for (const [id, { busyUntil = 0 }] of this.sessions.rentries() as Iterable<[string, StoredSession]>) {
        if (busy.has(id) || busyUntil > Date.now()) continue;
        this.sessions.delete(id);
        return id;
      }
      return undefined;
    } finally {
      this.sessions.allowStale = false;
    }
  }

  touchSession(id: string, principal: string): McpSessionRecord | undefined {
    if (this.sessions.peek(id)?.record.principal !== principal) return undefined;
    return this.sessions.get(id, { updateAgeOnGet: true })?.record;
  }

  async renewSessions(ids: readonly string[], busyFor: number): Promise<string[]> {
    return ids.filter((id) => {
      const session = this.sessions.get(id, { updateAgeOnGet: true });
      if (session && busyFor > 0) session.busyUntil = Date.now() + busyFor;
      return !session;
    });
  }

  async setLogLevel(id: string, level: McpLogLevel): Promise<void> {
    const session = this.sessions.peek(id);
    if (session) session.record.logLevel = level;
  }

  async addSubscription(id: string, uri: string, limit: number): Promise<boolean> {
    const session = this.sessions.peek(id);
    if (!session) return true;
    const uris = (session.subscriptions ??= new Set());
    if (uris.size < limit) uris.add(uri);
    return uris.has(uri);
  }

  async removeSubscription(id: string, uri: string): Promise<void> {
    this.sessions.peek(id)?.subscriptions?.delete(uri);
  }

  async listSubscriptions(id: string): Promise<string[]> {
    return [...(this.sessions.peek(id)?.subscriptions ?? [])];
  }

  async deleteSession(id: string): Promise<void> {
    this.sessions.delete(id);
  }

  async countSessions(): Promise<number> {
    this.sessions.purgeStale();
    return this.sessions.size;
  }

  async claim(key: string, value: string, ttl: number): Promise<boolean> {
    if (this.claims.has(key)) return false;
    this.claims.set(key, value, { ttl: Math.max(Math.ceil(ttl), 1) });
    return true;
  }

  async replace(key: string, expected: string, value: string): Promise<boolean> {
    if (this.claims.get(key) === expected) this.claims.set(key, value, { noUpdateTTL: true });
    return this.claims.get(key) === value;
  }

  async release(key: string): Promise<string | undefined> {
    const value = this.claims.get(key);
    this.claims.delete(key);
    return value;
  }

  async publish(topic: string, message: string): Promise<number> {
    const listener = this.listeners.get(topic);
    listener?.(message);
    return listener ? 1 : 0;
  }

  async subscribe(topic: string, listener: (message: string) => void): Promise<void> {
    this.listeners.set(topic, listener);
  }

  async close(): Promise<void> {
    this.sessions.close();
    this.claims.close();
    this.listeners.clear();
  }
}

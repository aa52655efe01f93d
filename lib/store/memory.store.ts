import { McpUnavailableException } from '../protocol/exceptions.js';
import type { McpLogLevel } from '../protocol/wire-types.js';
import { ExpiringMap } from '../utils/expiring-map.js';
import { estimateValues } from '../utils/json-values.js';
import { OUT_OF_MEMORY, sizeOfJson } from './capacity.js';
import { AccountWeights, type McpHolder, type McpShare } from './fair-cap.js';
import { MemoryRecords } from './memory-records.js';
import type {
  McpBusySessions,
  McpRecordLimits,
  McpServerStore,
  McpSessionLimits,
  McpSessionRecord,
  McpStore,
} from './store.contract.js';

const CLAIM_SWEEP_PERIOD = 5000;
const sizeOfUri = (uri: string): number => 64 + 2 * uri.length;

interface StoredSession {
  readonly record: McpSessionRecord;
  readonly account: string;
  readonly share: McpShare | undefined;
  bytes: number;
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
  private readonly records = new MemoryRecords();
  private readonly listeners = new Map<string, (message: string) => void>();

  constructor(private readonly limits: McpSessionLimits) {
    this.sessions = new ExpiringMap(limits.sessionIdleTimeout, ({ share }) => share?.release());
  }

  async createSession(
    record: McpSessionRecord,
    busy: McpBusySessions,
    account: string,
  ): Promise<{ created: boolean; evicted?: string }> {
    const { maxSessions, memory } = this.limits;
    const { id } = record;
    const isFull = (): boolean => maxSessions > 0 && this.sessions.size >= maxSessions;
    if (isFull()) this.sessions.purgeStale();
    const evicted = isFull() ? this.nextToEvict(busy, account) : undefined;
    if (isFull() && evicted === undefined) return { created: false };
    const json = JSON.stringify(record);
    const bytes = sizeOfJson(json.length, estimateValues(json));
    const share = memory?.take(bytes, this.holderOf(id, account));
    if (memory && !share) throw new McpUnavailableException(OUT_OF_MEMORY);
    if (evicted !== undefined) this.sessions.delete(evicted);
    this.sessions.set(id, { record, account, share, bytes });
    return { created: true, evicted };
  }

  private holderOf(id: string, account: string): McpHolder {
    return { account, evict: () => void this.sessions.delete(id) };
  }

  private nextToEvict(busy: McpBusySessions, newcomer: string): string | undefined {
    const oldestFirst = [...this.sessions.rvalues()] as StoredSession[];
    const weights = new AccountWeights();
    weights.add(newcomer, 1);
    for (const { account } of oldestFirst) weights.add(account, 1);
    const now = Date.now();
    let found: StoredSession | undefined;
    for (const session of oldestFirst) {
      const order = weights.compare(session.account, found?.account ?? newcomer);
      if ((found ? order > 0 : order >= 0) && !busy.has(session.record.id) && (session.busyUntil ?? 0) <= now)
        found = session;
    }
    return found?.record.id;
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
    if (uris.has(uri) || uris.size >= limit) return uris.has(uri);
    if (session.share?.resize(session.bytes + sizeOfUri(uri)) === false)
      throw new McpUnavailableException(OUT_OF_MEMORY);
    session.bytes += sizeOfUri(uri);
    uris.add(uri);
    return true;
  }

  async removeSubscription(id: string, uri: string): Promise<void> {
    const session = this.sessions.peek(id);
    if (!session?.subscriptions?.delete(uri)) return;
    session.bytes -= sizeOfUri(uri);
    session.share?.resize(session.bytes);
  }

  async listSubscriptions(id: string): Promise<string[]> {
    return [...(this.sessions.peek(id)?.subscriptions ?? [])];
  }

  async deleteSession(id: string): Promise<void> {
    this.sessions.delete(id);
  }

  async listSessions(principal: string): Promise<string[]> {
    return [...this.sessions.values()].flatMap(({ record }) =>
      record.principal === principal ? record.id : [],
    );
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

  async putRecord(
    collection: string,
    id: string,
    value: string,
    limits: McpRecordLimits,
  ): Promise<string | undefined> {
    return this.records.put(collection, id, value, limits);
  }

  async getRecord(collection: string, id: string): Promise<string | undefined> {
    return this.records.get(collection, id);
  }

  async deleteRecord(collection: string, id: string): Promise<void> {
    this.records.delete(collection, id);
  }

  async listRecords(collection: string): Promise<string[]> {
    return this.records.list(collection);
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
    this.records.close();
    this.listeners.clear();
  }
}

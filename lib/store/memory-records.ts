import { ExpiringMap } from '../utils/expiring-map.js';
import { AccountWeights } from './fair-cap.js';
import type { McpRecordLimits } from './store.contract.js';

interface StoredRecord {
  readonly collection: string;
  readonly id: string;
  readonly value: string;
  readonly account: string;
  readonly expiresAt: number;
}

const SWEEP_PERIOD = 30_000;

/** The records of the default store. */
export class MemoryRecords {
  private readonly collections = new Map<string, Map<string, StoredRecord>>();
  private readonly all = new ExpiringMap<StoredRecord>(SWEEP_PERIOD, ({ collection, id }) => {
    const members = this.collections.get(collection);
    if (members?.delete(id) && members.size === 0) this.collections.delete(collection);
  });

  put(
    collection: string,
    id: string,
    value: string,
    { ttl, cap = Infinity, account = ' ' }: McpRecordLimits,
  ): string | undefined {
    this.delete(collection, id);
    const others = this.collections.get(collection);
    const evicted = others && others.size >= cap ? nextToEvict([...others.values()], account).id : undefined;
    if (evicted !== undefined) this.delete(collection, evicted);
    const record = { collection, id, value, account, expiresAt: Date.now() + ttl };
    this.all.set(`${collection} ${id}`, record, { ttl: Math.max(Math.ceil(ttl), 1) });
    this.collections.getOrInsertComputed(collection, () => new Map()).set(id, record);
    return evicted;
  }

  get(collection: string, id: string): string | undefined {
    return this.all.get(`${collection} ${id}`)?.value;
  }

  delete(collection: string, id: string): void {
    this.all.delete(`${collection} ${id}`);
  }

  list(collection: string): string[] {
    return [...(this.collections.get(collection)?.keys() ?? [])].filter(
      (id) => this.get(collection, id) !== undefined,
    );
  }

  close(): void {
    this.all.close();
  }
}

function nextToEvict(records: StoredRecord[], newcomer: string): StoredRecord {
  const weights = new AccountWeights();
  for (const { account } of [...records, { account: newcomer }]) weights.add(account, 1);
  return records.reduce((found, record) =>
    (weights.compare(record.account, found.account) || found.expiresAt - record.expiresAt) > 0
      ? record
      : found,
  );
}

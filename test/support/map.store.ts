import type {
  McpBusySessions,
  McpLogLevel,
  McpRecordLimits,
  McpServerStore,
  McpSessionLimits,
  McpSessionRecord,
  McpStore,
} from 'nest-mcp-server';

interface Row {
  session: McpSessionRecord;
  account: string;
  uris: Set<string>;
  usedAt: number;
  busyUntil: number;
}

/** A store as a user would write it, from the published types alone. */
export class MapStore implements McpStore {
  readonly isShared = false;

  open(_serverId: string, { maxSessions, sessionIdleTimeout }: McpSessionLimits): McpServerStore {
    const rows = new Map<string, Row>();
    const claims = new Map<string, { value: string; until: number }>();
    const listeners = new Map<string, (message: string) => void>();
    const collections = new Map<string, Map<string, { value: string; account: string; expiresAt: number }>>();
    const recordsOf = (collection: string) => {
      if (!collections.has(collection)) collections.set(collection, new Map());
      const records = collections.get(collection)!;
      for (const [id, { expiresAt }] of records) if (expiresAt <= Date.now()) records.delete(id);
      return records;
    };
    const live = () => {
      for (const [id, { usedAt }] of rows)
        if (sessionIdleTimeout > 0 && usedAt + sessionIdleTimeout < performance.now()) rows.delete(id);
      return rows;
    };
    const claimed = (key: string) =>
      (claims.get(key)?.until ?? 0) > Date.now() ? claims.get(key) : undefined;
    return {
      async createSession(session: McpSessionRecord, busy: McpBusySessions, account: string) {
        let evicted: string | undefined;
        if (maxSessions > 0 && live().size >= maxSessions) {
          const idle = [...rows].filter(([id, row]) => !busy.has(id) && row.busyUntil <= Date.now());
          const all = [account, ...[...rows.values()].map((row) => row.account)];
          const weight = (of: string) =>
            all.filter((other) => other.split(' ')[0] === of.split(' ')[0]).length * all.length +
            all.filter((other) => other === of).length;
          evicted = idle
            .filter(([, row]) => weight(row.account) >= weight(account))
            .toSorted(([, a], [, b]) => weight(b.account) - weight(a.account) || a.usedAt - b.usedAt)[0]?.[0];
          if (evicted === undefined) return { created: false };
          rows.delete(evicted);
        }
        rows.set(session.id, { session, account, uris: new Set(), usedAt: performance.now(), busyUntil: 0 });
        return { created: true, evicted };
      },
      touchSession(id: string, principal: string) {
        const row = live().get(id);
        return row?.session.principal === principal
          ? Object.assign(row, { usedAt: performance.now() }).session
          : undefined;
      },
      async renewSessions(ids: readonly string[], busyFor: number) {
        const busy = busyFor > 0 ? { busyUntil: Date.now() + busyFor } : {};
        for (const id of ids) Object.assign(live().get(id) ?? {}, { usedAt: performance.now(), ...busy });
        return ids.filter((id) => !rows.has(id));
      },
      setLogLevel: async (id: string, logLevel: McpLogLevel) =>
        void Object.assign(live().get(id)?.session ?? {}, { logLevel }),
      async addSubscription(id: string, uri: string, limit: number) {
        const uris = live().get(id)?.uris ?? new Set();
        return (uris.size < limit ? uris.add(uri) : uris).has(uri);
      },
      removeSubscription: async (id: string, uri: string) => void live().get(id)?.uris.delete(uri),
      listSubscriptions: async (id: string) => [...(live().get(id)?.uris ?? [])],
      deleteSession: async (id: string) => void rows.delete(id),
      listSessions: async (principal: string) =>
        [...live()].filter(([, row]) => row.session.principal === principal).map(([id]) => id),
      countSessions: async () => live().size,
      claim: async (key: string, value: string, ttl: number) =>
        !claimed(key) && !!claims.set(key, { value, until: Date.now() + ttl }),
      async replace(key: string, expected: string, value: string) {
        const claim = claimed(key);
        if (claim?.value === expected) claim.value = value;
        return claim?.value === value;
      },
      async release(key: string) {
        const value = claimed(key)?.value;
        claims.delete(key);
        return value;
      },
      async putRecord(
        collection: string,
        id: string,
        value: string,
        { ttl, cap = Infinity, account = '' }: McpRecordLimits,
      ) {
        const records = recordsOf(collection);
        records.delete(id);
        const count = (owner: string) =>
          [...records.values(), { account }].filter((other) => other.account === owner).length;
        const [evicted] =
          records.size < cap
            ? []
            : [...records].toSorted(
                ([, a], [, b]) => count(b.account) - count(a.account) || a.expiresAt - b.expiresAt,
              )[0]!;
        if (evicted) records.delete(evicted);
        records.set(id, { value, account, expiresAt: Date.now() + ttl });
        return evicted;
      },
      getRecord: async (collection: string, id: string) => recordsOf(collection).get(id)?.value,
      deleteRecord: async (collection: string, id: string) => void recordsOf(collection).delete(id),
      listRecords: async (collection: string) => [...recordsOf(collection).keys()],
      async publish(topic: string, message: string) {
        listeners.get(topic)?.(message);
        return Number(listeners.has(topic));
      },
      subscribe: async (topic: string, listener: (message: string) => void) =>
        void listeners.set(topic, listener),
      close: async () => listeners.clear(),
    };
  }
}

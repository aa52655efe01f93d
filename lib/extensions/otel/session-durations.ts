import type { Attributes, Histogram } from '@opentelemetry/api';
import { LRUCache } from 'lru-cache';

const MOST_SESSIONS = 10_000;
const LONGEST_SILENCE = 30 * 60_000;

interface Session {
  readonly attributes: Attributes;
  readonly startedAt: number;
  seenAt: number;
}

/** Times the sessions that began here. One that only falls silent counts until its last request. */
export class SessionDurations {
  private readonly open: LRUCache<string, Session>;

  constructor(histogram: Histogram) {
    this.open = new LRUCache({
      max: MOST_SESSIONS,
      ttl: LONGEST_SILENCE,
      updateAgeOnGet: true,
      dispose: ({ attributes, startedAt, seenAt }) =>
        histogram.record((seenAt - startedAt) / 1000, attributes),
    });
  }

  start(id: string, attributes: Attributes): void {
    this.open.purgeStale();
    this.open.set(id, { attributes, startedAt: performance.now(), seenAt: performance.now() });
  }

  touch(id: string): void {
    const session = this.open.get(id);
    if (session) session.seenAt = performance.now();
  }

  end(id: string): void {
    this.touch(id);
    this.open.delete(id);
  }

  endAll(): void {
    this.open.clear();
  }
}

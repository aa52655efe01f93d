import { LRUCache } from 'lru-cache';

const LONGEST_SWEEP_PERIOD = 30_000;

/** A map in order of last use whose expired entries are freed by one timer, not one timer each. */
export class ExpiringMap<Value extends {}> extends LRUCache<string, Value> {
  private readonly sweeper: NodeJS.Timeout;

  /** `usualTtl` is the default lifetime; zero or less means for ever. */
  constructor(usualTtl: number, dispose?: (value: Value) => void) {
    // `maxSize` rather than `max`, which would allocate every slot up front.
    super({
      ttl: Math.max(Math.ceil(usualTtl), 0),
      ttlResolution: 0,
      maxSize: Number.MAX_SAFE_INTEGER,
      sizeCalculation: () => 1,
      dispose,
    });
    const period = usualTtl > 0 ? Math.min(usualTtl, LONGEST_SWEEP_PERIOD) : LONGEST_SWEEP_PERIOD;
    this.sweeper = setInterval(() => this.purgeStale(), period).unref();
  }

  close(): void {
    clearInterval(this.sweeper);
    this.clear();
  }
}

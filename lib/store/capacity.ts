import { FairCap, type Headroom } from './fair-cap.js';

const MEMORY_HEADROOM: Headroom = {
  large: { heaviest: 3 / 4, others: 7 / 8 },
  small: { heaviest: 15 / 16, others: 1 },
  smallWeight: 64 * 1024,
  tolerance: 1 / 256,
};
/** What a parsed value takes at most, as an empty object does. */
const VALUE_BYTES = 64;
/** A request, its response and its call. */
export const REQUEST_BYTES: number = 6 * 1024;

/** What a JSON text takes in memory: as bytes, as text and parsed. Without a count, it has the usual density. */
export const sizeOfJson = (length: number, values: number = length / 8): number =>
  3 * length + VALUE_BYTES * values;

/** The caps of one server, by the name of their option. */
export class Capacity {
  readonly caps: Map<string, FairCap> = new Map();
  readonly memory: FairCap;

  constructor(maxMemoryBytes: number) {
    this.caps.set('maxMemoryBytes', (this.memory = new FairCap(maxMemoryBytes, MEMORY_HEADROOM)));
  }

  cap(name: string, limit: number): FairCap {
    if (!this.caps.has(name)) this.caps.set(name, new FairCap(limit));
    return this.caps.get(name)!;
  }
}

export const OUT_OF_MEMORY = 'The server holds too much for this caller (maxMemoryBytes)';

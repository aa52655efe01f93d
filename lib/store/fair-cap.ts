import { ActiveSet } from '../utils/active-set.js';

/** Who holds a share of a cap. */
export interface McpHolder {
  /** `connection.account`. It is read only when the cap is near. */
  readonly account: string;
  /** Lets go of what it holds, to make room for a lighter account. Its share is released already. */
  evict(): void;
}

/** A share of a cap. */
export interface McpShare {
  /** False if the cap has no room for the growth, and then nothing has changed. */
  resize(weight: number): boolean;
  /** May be called more than once. */
  release(): void;
}

/** A limit that is shared fairly: at it, the heaviest account is refused or evicted. */
export interface McpCap {
  /** `undefined` if it is refused. */
  take(weight: number, holder: McpHolder): McpShare | undefined;
  /** Counts, for the metrics, what a store has decided by itself. */
  report(action: 'refused' | 'evicted'): void;
}

const groupOf = (account: string): string => account.slice(0, account.indexOf(' '));

/** What accounts hold. An account is a group, a space and a member, and groups are compared first. */
export class AccountWeights {
  private readonly weights = new Map<string, number>();

  add(account: string, weight: number): void {
    for (const key of [groupOf(account), account]) {
      const sum = this.of(key) + weight;
      if (sum === 0) this.weights.delete(key);
      else this.weights.set(key, sum);
    }
  }

  /** Positive if the first is the heavier. */
  compare(first: string, second: string): number {
    if (first === second) return 0;
    return this.of(groupOf(first)) - this.of(groupOf(second)) || this.of(first) - this.of(second);
  }

  private of(key: string): number {
    return this.weights.get(key) ?? 0;
  }
}

/** How full, as a part of the limit, the heaviest account and the others may make a cap. */
interface Ceilings {
  readonly heaviest: number;
  readonly others: number;
}

/** Large shares stop first, so that even the heaviest account can still cancel or answer. */
export interface Headroom {
  readonly large: Ceilings;
  readonly small: Ceilings;
  readonly smallWeight: number;
  /** Weighing reads every share, so it is done again only when this part of the limit has changed hands. */
  readonly tolerance: number;
}

const WHOLE: Ceilings = { heaviest: 1, others: 1 };
const NO_HEADROOM: Headroom = { large: WHOLE, small: WHOLE, smallWeight: 0, tolerance: 0 };

interface Weighing {
  readonly weights: AccountWeights;
  readonly heaviest: string;
  /** How much may still change before it is out of date. */
  slack: number;
}

class Share implements McpShare {
  weight = 0;
  private leave: (() => void) | undefined;
  private knownAccount: string | undefined = undefined;

  constructor(
    private readonly cap: FairCap,
    readonly holder: McpHolder,
    readonly order: number,
  ) {
    this.leave = cap.shares.add(this);
  }

  get account(): string {
    return (this.knownAccount ??= this.holder.account);
  }

  resize(weight: number): boolean {
    if (!this.leave || (weight > this.weight && !this.cap.makeRoom(this, weight))) return false;
    this.cap.add(weight - this.weight);
    this.weight = weight;
    return true;
  }

  release(): void {
    this.resize(0);
    this.leave?.();
    this.leave = undefined;
  }
}

export class FairCap implements McpCap {
  used = 0;
  readonly shares: ActiveSet<Share> = new ActiveSet();
  readonly counts: Record<'refused' | 'evicted', number> = { refused: 0, evicted: 0 };
  private taken = 0;
  private weighing: Weighing | undefined = undefined;

  /** A limit of zero or less means unlimited. */
  constructor(
    readonly limit: number,
    private readonly headroom: Headroom = NO_HEADROOM,
  ) {}

  take(weight: number, holder: McpHolder): McpShare | undefined {
    const share = new Share(this, holder, this.taken++);
    return share.resize(weight) ? share : void share.release();
  }

  report(action: 'refused' | 'evicted'): void {
    this.counts[action]++;
  }

  add(change: number): void {
    this.used += change;
    if (this.weighing && (this.weighing.slack -= Math.abs(change)) < 0) this.weighing = undefined;
  }

  makeRoom(growing: Share, weight: number): boolean {
    const { limit, headroom } = this;
    const growth = weight - growing.weight;
    const ceilings = weight <= headroom.smallWeight ? headroom.small : headroom.large;
    if (limit <= 0 || this.used + growth <= limit * ceilings.heaviest) return true;
    const victims = this.victimsFor(growing, growth, limit * ceilings.others);
    if (!victims) this.report('refused');
    for (const victim of victims ?? []) {
      victim.release();
      victim.holder.evict();
      this.report('evicted');
    }
    return !!victims;
  }

  /** `undefined` if no account is heavier than this one would be, or can give up enough and still be so. */
  private victimsFor({ account }: Share, growth: number, ceiling: number): Share[] | undefined {
    const { weights, heaviest } = (this.weighing ??= this.weigh(account));
    weights.add(account, growth);
    const isLighter = weights.compare(heaviest, account) > 0;
    let excess = this.used + growth - ceiling;
    if (!isLighter || excess <= 0) {
      weights.add(account, -growth);
      return isLighter ? [] : undefined;
    }
    this.weighing = undefined;
    const victims: Share[] = [];
    // A little more than is needed, or each next small growth would weigh again.
    const spare = this.limit * this.headroom.tolerance;
    const held = this.shares.values().filter((share) => share.account === heaviest);
    for (const share of held.toSorted((a, b) => b.weight - a.weight || a.order - b.order)) {
      if (excess <= -spare || weights.compare(heaviest, account) <= 0) break;
      victims.push(share);
      excess -= share.weight;
      weights.add(heaviest, -share.weight);
    }
    return excess > 0 ? undefined : victims;
  }

  private weigh(asker: string): Weighing {
    const shares = this.shares.values();
    const weights = new AccountWeights();
    for (const share of shares) weights.add(share.account, share.weight);
    const heaviest = shares.reduce(
      (most, share) => (weights.compare(share.account, most) > 0 ? share.account : most),
      asker,
    );
    return { weights, heaviest, slack: this.limit * this.headroom.tolerance };
  }
}

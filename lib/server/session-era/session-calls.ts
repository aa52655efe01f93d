import type { Call } from '../../context/call.js';
import { CallCancelledException } from '../../protocol/exceptions.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import type { BusySessions } from '../../store/store.contract.js';

interface CancelOrder {
  readonly sessionId: string;
  readonly requestId: string;
}

/** The calls that sessions have running in this process. */
export class SessionCalls implements BusySessions {
  /** By call, not by id: some clients use one id for all their requests. */
  private readonly bySession = new Map<string, Map<Call, string>>();
  private readonly cancelled: BusEvent<CancelOrder>;

  constructor(bus: Bus) {
    this.cancelled = bus.define('call-cancelled', (order: CancelOrder) => void this.cancelHere(order));
  }

  has(sessionId: string): boolean {
    return this.bySession.has(sessionId);
  }

  keys(): Iterable<string> {
    return this.bySession.keys();
  }

  track(sessionId: string, requestId: string, call: Call): () => void {
    const calls = this.bySession.get(sessionId) ?? new Map<Call, string>();
    this.bySession.set(sessionId, calls.set(call, requestId));
    return () => {
      calls.delete(call);
      if (calls.size === 0) this.bySession.delete(sessionId);
    };
  }

  async cancel(order: CancelOrder): Promise<void> {
    if (!this.cancelHere(order)) await this.cancelled.broadcast(order);
  }

  abortAll(sessionId: string, reason: Error): void {
    for (const call of this.bySession.get(sessionId)?.keys() ?? []) call.abort(reason);
  }

  private cancelHere({ sessionId, requestId }: CancelOrder): boolean {
    const calls = [...(this.bySession.get(sessionId) ?? [])].filter(([, id]) => id === requestId);
    for (const [call] of calls) call.abort(new CallCancelledException('The client cancelled the call'));
    return calls.length > 0;
  }
}

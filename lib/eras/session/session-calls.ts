import type { ClientRequest } from '../../core/client-request.js';
import { CallCancelledException } from '../../protocol/exceptions.js';
import type { Bus, BusEvent } from '../../store/bus.js';
import type { McpBusySessions } from '../../store/store.contract.js';
import { ActiveSet } from '../../utils/active-set.js';

interface CancelOrder {
  readonly sessionId: string;
  readonly requestId: string;
}

/** The requests that sessions have running in this process. */
export class SessionCalls implements McpBusySessions {
  /** Not by request id: some clients use one id for all their requests. */
  private readonly bySession = new Map<string, ActiveSet<ClientRequest>>();
  private readonly cancelled: BusEvent<CancelOrder>;

  constructor(bus: Bus) {
    this.cancelled = bus.define('call-cancelled', (order: CancelOrder) => void this.cancelHere(order));
  }

  has(sessionId: string): boolean {
    return !!this.bySession.get(sessionId)?.size;
  }

  /** It also forgets the sessions that have no call left, so it must be asked at intervals. */
  keys(): Iterable<string> {
    for (const [sessionId, calls] of this.bySession) if (calls.size === 0) this.bySession.delete(sessionId);
    return this.bySession.keys();
  }

  add(sessionId: string, request: ClientRequest): () => void {
    let calls = this.bySession.get(sessionId);
    if (!calls) this.bySession.set(sessionId, (calls = new ActiveSet()));
    return calls.add(request);
  }

  async cancel(order: CancelOrder): Promise<void> {
    if (!this.cancelHere(order)) await this.cancelled.broadcast(order);
  }

  abortAll(sessionId: string, reason: Error): void {
    for (const request of this.bySession.get(sessionId)?.values() ?? []) request.cancel(reason);
  }

  private cancelHere({ sessionId, requestId }: CancelOrder): boolean {
    const running = this.bySession.get(sessionId)?.values() ?? [];
    const named = running.filter(({ id }) => id === requestId);
    for (const request of named) request.cancel(new CallCancelledException('The client cancelled the call'));
    return named.length > 0;
  }
}

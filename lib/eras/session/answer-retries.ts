import { setTimeout as sleep } from 'node:timers/promises';
import { ACCEPTED, type Reply } from '../../core/reply.js';
import type { Settings } from '../../options/settings.js';
import { isOutage } from '../../protocol/protocol-errors.js';

const RETRY_PERIOD = 500;
/** What holding a request costs besides its text. */
const OVERHEAD_BYTES = 4096;

/** Clients do not send an answer twice, so one that meets an outage of the store is kept until the store is back. */
export class AnswerRetries {
  private heldBytes = 0;
  private isClosed = false;

  constructor(private readonly settings: Settings) {}

  async attempt(source: string, deliver: () => Promise<Reply>): Promise<Reply> {
    try {
      return await deliver();
    } catch (error) {
      const size = source.length + OVERHEAD_BYTES;
      const canHold = !this.isClosed && this.heldBytes + size <= this.settings.maxBufferedBytes;
      if (!isOutage(error) || !canHold) throw error;
      void this.retry(size, deliver);
      return ACCEPTED;
    }
  }

  /** An instance that is stopping would take an answer with it. A 503 lets the load balancer try another. */
  close(): void {
    this.isClosed = true;
  }

  private async retry(size: number, deliver: () => Promise<unknown>): Promise<void> {
    const deadline = Date.now() + this.settings.answerTimeout;
    this.heldBytes += size;
    do await sleep(RETRY_PERIOD, undefined, { ref: false });
    while ((await deliver().then(() => false, isOutage)) && Date.now() < deadline);
    this.heldBytes -= size;
  }
}

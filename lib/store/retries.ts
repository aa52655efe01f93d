import { setTimeout as sleep } from 'node:timers/promises';
import { failedMidway, isOutage } from '../protocol/protocol-errors.js';

const RETRY_PERIOD = 200;
const PATIENCE = 10_000;

/**
 * For a command that can be sent twice, where a 503 would be untrue: the app's code has run, or the command may
 * have arrived without its answer. It waits out a short outage.
 */
export async function despiteOutage<Answer>(command: () => Promise<Answer>): Promise<Answer> {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(RETRY_PERIOD)) {
    try {
      return await command();
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
  }
  throw failedMidway();
}

import { setTimeout as sleep } from 'node:timers/promises';
import { failedMidway, isOutage } from '../protocol/protocol-errors.js';

const RETRY_PERIOD = 200;
const PATIENCE = 10_000;

/** Sends a command again through a short outage, so it must be one that can be sent twice. A long outage is thrown. */
export async function waitOutOutage<Answer>(command: () => Promise<Answer>): Promise<Answer> {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(RETRY_PERIOD)) {
    try {
      return await command();
    } catch (error) {
      if (!isOutage(error) || Date.now() >= deadline) throw error;
    }
  }
}

/** The same where a 503 would be untrue: the app's code has run, or the command may have arrived without its answer. */
export const despiteOutage = <Answer>(command: () => Promise<Answer>): Promise<Answer> =>
  waitOutOutage(command).catch((error: unknown) => {
    throw isOutage(error) ? failedMidway() : error;
  });

import { setImmediate as nextTurn } from 'node:timers/promises';

let last: Promise<void> = Promise.resolve();

/** Resolves for one caller in each turn of the event loop, so that other requests wait for one heavy step, not for all. */
export const ownTurn = (): Promise<void> => (last = last.then(() => nextTurn()));

// What the soak and the cluster run share: clients and bounded loops.
import { BenchClient } from '../bench/load/client.js';
import { lastMessage } from '../bench/load/converse.js';

export * from '../bench/load/converse.js';
export const textOf = (reply) => lastMessage(reply).result?.content?.[0]?.text;
export const expectedOfAsk = (text) => `${text}: first ${text}, second ${text}`;

export async function openClient(port, era, headers) {
  const client = new BenchClient(port, era, headers);
  if (era === 'session') await client.initialize();
  return client;
}

/** Runs `work(index, lane)` for each index below `count`, in a fixed number of lanes. */
export async function inLanes(count, lanes, work) {
  let next = 0;
  await Promise.all(
    Array.from({ length: lanes }, async (_, lane) => {
      while (next < count) await work(next++, lane);
    }),
  );
}

// What the soak and the cluster run share: bounded loops, and calls that answer their own questions.
import { BenchClient, messagesIn } from '../bench/load/client.js';

export const lastMessage = ({ body }) => messagesIn(body.toString()).at(-1);
export const textOf = (reply) => lastMessage(reply).result?.content?.[0]?.text;
export const call = (client, name, args = {}, params = {}, onData = undefined) =>
  client.prepare('tools/call', { name, arguments: args, ...params })(onData);
export const answerTo = ({ message }) => ({ action: 'accept', content: { word: message } });
export const expectedOfAsk = (text) => `${text}: first ${text}, second ${text}`;

export async function openClient(port, era) {
  const client = new BenchClient(port, era);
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

/** Calls a tool and answers what it asks, in either era. Returns the final JSON-RPC message. */
export async function converse(client, name, args) {
  if (client.era === 'stateless') {
    for (let params = {}; ;) {
      const message = lastMessage(await call(client, name, args, params));
      const { inputRequests, requestState } = message.result ?? {};
      if (!requestState) return message;
      params = {
        requestState,
        inputResponses: Object.fromEntries(
          Object.entries(inputRequests).map(([key, request]) => [key, answerTo(request.params)]),
        ),
      };
    }
  }
  let answering = Promise.resolve();
  let unread = '';
  const reply = await call(client, name, args, {}, (text) => {
    const events = (unread + text).split('\n\n');
    unread = events.pop();
    for (const { id, method, params } of events.flatMap(messagesIn)) {
      if (method === 'elicitation/create')
        answering = answering.then(() => client.post({ id, result: answerTo(params) }, 1)).catch(() => {});
    }
  });
  await answering;
  return lastMessage(reply);
}

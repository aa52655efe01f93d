import { messagesIn } from './client.js';

export const lastMessage = ({ body }) => messagesIn(body.toString()).at(-1);
export const call = (client, name, args = {}, params = {}, onData = undefined) =>
  client.prepare('tools/call', { name, arguments: args, ...params })(onData);
export const answerTo = ({ message }) => ({ action: 'accept', content: { word: message } });

export const LOST_ANSWER = 'HTTP 502 for an answer';

/** Calls a tool and answers what it asks, in either era. Returns the final JSON-RPC message. */
export async function converse(client, name, args) {
  if (client.era === 'stateless') {
    for (let params = {}; ;) {
      const message = lastMessage(await call(client, name, args, params));
      const { resultType, inputRequests, requestState } = message.result ?? {};
      if (resultType !== 'input_required') return message;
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
  let giveUp;
  const lost = new Promise((_resolve, reject) => (giveUp = reject));
  // The server keeps an answer that it gives 503. One that a balancer has lost would leave the call waiting.
  const send = async (answer) => {
    if ((await client.post(answer, 1)).status === 502) giveUp(new Error(LOST_ANSWER));
  };
  const replied = call(client, name, args, {}, (text) => {
    const events = (unread + text).split('\n\n');
    unread = events.pop();
    for (const { id, method, params } of events.flatMap(messagesIn)) {
      if (method === 'elicitation/create')
        answering = answering.then(() => send({ id, result: answerTo(params) })).catch(() => {});
    }
  });
  const reply = await Promise.race([replied, lost]).catch((error) => {
    client.connection().close();
    throw error;
  });
  await answering;
  return lastMessage(reply);
}

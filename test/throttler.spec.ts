import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { accept, ERAS } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { onWire, session, stateless } from './support/wire.js';

let app: Awaited<ReturnType<typeof startProcess>>;
beforeAll(async () => void (app = await startProcess('.build/test/apps/throttled/main.js')));
afterAll(() => app.stop());

const newUser = (more = {}) => ({ headers: { 'x-user': randomUUID() }, ...more });
const useUpEndpoint = async (client) => {
  while ((await client.request('tools/list')).status !== 429);
};
const statuses = async (times, send) => {
  const seen: number[] = [];
  while (seen.length < times) seen.push((await send()).status);
  return seen;
};

describe('a global throttler of three requests', () => {
  it.each(ERAS)('does not count a @SkipThrottle() tool in the %s era', async (era) => {
    const client = await onWire(era, app.url, newUser());
    await useUpEndpoint(client);
    for (let count = 0; count < 5; count++)
      expect([(await client.call('free')).text, (await client.call('freeRoute')).text]).toEqual(['ok', 'ok']);
  });

  it.each(['ask', 'askRoute'])(
    'counts %s once, and authenticates its later round without counting',
    async (name) => {
      const client = stateless(app.url, newUser());
      await useUpEndpoint(client);
      const { result } = await client.call(name);
      const retry = { requestState: result.requestState, inputResponses: { ok: accept() } };
      // A refused round is counted, against the endpoint.
      expect((await client.call(name, {}, retry, { headers: { 'x-revoked': '1' } })).status).toBe(429);
      expect((await client.call(name, {}, retry)).text).toBe('accept');
      const again = await client.call(name);
      expect([again.text, again.headers.get('retry-after')]).toEqual([
        expect.stringContaining('Too Many Requests'),
        '60',
      ]);
    },
  );

  it.each(['ask', 'askRoute'])("never refuses a user's answer to %s in a session", async (name) => {
    const client = await session(app.url, newUser());
    await useUpEndpoint(client);
    const stream = await client.stream('tools/call', { name });
    expect((await client.notify('notifications/cancelled', { requestId: 'other' })).status).toBe(202);
    expect((await client.answer(await stream.next(), accept())).status).toBe(202);
    expect((await stream.next()).result.content[0].text).toBe('accept');
  });

  it('does not count the polls and the cancellation of a task', async () => {
    const client = stateless(
      app.url,
      newUser({ capabilities: { extensions: { 'io.modelcontextprotocol/tasks': {} } } }),
    );
    const { taskId } = (await client.call('slow')).result;
    expect(await statuses(5, () => client.request('tasks/get', { taskId }))).toEqual([
      200, 200, 200, 200, 200,
    ]);
    expect((await client.request('tasks/cancel', { taskId })).error).toBeUndefined();
    expect(await statuses(4, () => client.request('tasks/get', { taskId: randomUUID() }))).toEqual([
      200, 200, 200, 429,
    ]);
  });

  it.each(['ask', 'askRoute'])('does not let a caller of %s try credentials past the limit', async (name) => {
    const client = stateless(app.url, newUser());
    const wrong = { id: 1, headers: { 'x-revoked': '1' } };
    expect((await client.call(name, {}, {}, wrong)).status).toBe(401);
    expect((await client.call(name, {}, {}, wrong)).raw).toBe(
      (await client.call(name, {}, {}, { id: 1 })).raw,
    );
    const forged = { requestState: 'v1.forged' };
    expect(await statuses(4, () => client.call(name, {}, forged, wrong))).toEqual([401, 401, 401, 429]);
    expect((await client.call(name, {}, forged)).status).toBe(429);
  });

  it('counts what only claims to belong to a call', async () => {
    const forger = stateless(app.url, newUser());
    expect(await statuses(4, () => forger.call('ask', {}, { requestState: 'v1.forged' }))).toEqual([
      200, 200, 200, 429,
    ]);
    const repeater = stateless(app.url, newUser());
    const retry = {
      requestState: (await repeater.call('read')).result.requestState,
      inputResponses: { ok: accept() },
    };
    expect(await statuses(5, () => repeater.call('read', {}, retry))).toEqual([200, 200, 200, 200, 429]);
  });
});

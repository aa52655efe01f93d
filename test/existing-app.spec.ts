import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { SignJWT } from 'jose';
import { SECRET, sleep } from './support/app.js';
import { accept, CLIENTS, connect, modelSays } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { initialize, post, read, resume, send, session, stateless } from './support/wire.js';

const as = async (sub, roles: string[] = []) => ({
  authorization: `Bearer ${await new SignJWT({ sub, roles, jti: String(Math.random()) }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(SECRET))}`,
});

describe.each([
  [12, 'express'],
  [12, 'fastify'],
  [12, 'node'],
  [11, 'express'],
  [11, 'fastify'],
])('the reference app on Nest %d and platform-%s', (major, PLATFORM) => {
  let app: Awaited<ReturnType<typeof startProcess>>;
  let url: string;
  beforeAll(async () => {
    app = await startProcess(
      major === 11 ? 'test/nest11/.build/reference/main.js' : '.build/test/apps/reference/main.js',
      { PLATFORM, JWT_SECRET: SECRET },
    );
    url = `${app.url}/mcp`;
  });
  afterAll(() => app.stop());

  it('logs where it serves, and keeps its REST routes as they were', async () => {
    expect(app.output()).toContain(major === 11 ? 'CommonJS' : 'ESM');
    expect(app.output()).toContain('Serving nest-mcp-server at /api/mcp: 12 tools, 1 prompt, 1 resource');
    const add = async (owner, body) =>
      post(`${app.url}/v1/carts/${owner}/items?shelf=2`, body, { headers: await as('ann') });
    expect((await read(await fetch(`${app.url}/v1/carts/health`))).raw).toBe('{"data":"ok"}');
    expect(await add('ann', { name: 'a', count: 1, extra: 1 })).toMatchObject({
      status: 201,
      raw: '{"data":{"owner":"ann","shelf":2,"name":"a!","isDto":true}}',
    });
    expect([
      (await add('bob', {})).status,
      (await add('ann', {})).status,
      (await add('ann', { name: 'unicorn', count: 1 })).status,
    ]).toEqual([403, 400, 409]);
  });

  it('lets nobody in without a token, not even to a @Public() tool', async () => {
    expect([
      (await post(url, initialize())).status,
      (await stateless(url).call('free')).status,
      (await stateless(url).request('tools/list')).status,
    ]).toEqual([401, 401, 401]);
    expect((await stateless(url, { headers: await as('ann') }).request('tools/list')).result.cacheScope).toBe(
      'private',
    );
  });

  describe.each(CLIENTS)('for the %s client', (kind) => {
    it("applies the app's guards, scopes and context", async () => {
      const user = `user of ${kind}`;
      const client = await connect(kind, url, { headers: { ...(await as(user)), 'x-trace': kind } });
      const admin = await connect(kind, url, {
        headers: { ...(await as('root', ['admin'])), 'x-tenant': 'acme', 'x-trace': 'root' },
      });
      expect(
        (await Promise.all([client.text('me'), admin.text('me')])).map((text) => JSON.parse(text)),
      ).toEqual([
        { data: { account: { name: user }, trace: kind } },
        { data: { account: { name: 'root' }, trace: 'root' } },
      ]);
      expect([await client.text('wipe'), await admin.text('wipe')]).toEqual([
        'Forbidden resource',
        '{"data":"wiped"}',
      ]);
      expect([await client.text('plan'), await admin.text('plan')]).toEqual([
        'Forbidden resource',
        '{"data":"acme"}',
      ]);
      expect([await client.text('scarce'), await client.text('scarce'), await client.text('scarce')]).toEqual(
        ['{"data":"served"}', '{"data":"served"}', expect.stringContaining('Too Many Requests')],
      );
    });

    it("applies the app's pipes, interceptors and filters", async () => {
      const client = await connect(kind, url, { headers: await as('ann') });
      expect(await client.text('item', { name: 'a', count: '1' })).toBe('a!');
      expect(await client.text('item', { name: 'a', count: 0 })).toContain('count must not be less than 1');
      expect(await client.call('fail', { isKnown: true })).toMatchObject({
        isError: true,
        content: [{ text: 'Out of stock: cars' }],
      });
      await expect(client.call('fail', { isKnown: false })).rejects.toMatchObject({
        code: -32603,
        message: expect.not.stringContaining('hunter2'),
      });
      expect(
        (await client.getPrompt({ name: 'greet', arguments: { name: 'Ann' } })).messages[0].content.text,
      ).toBe('Hello Ann');
      expect(
        (
          await client.complete({
            ref: { type: 'ref/prompt', name: 'greet' },
            argument: { name: 'name', value: '' },
          })
        ).completion.values,
      ).toEqual(['Ann']);
      expect((await client.readResource({ uri: 'shop://terms' })).contents[0].text).toBe('Terms');
    });

    it('serves a route as a tool, with its ownership check', async () => {
      const client = await connect(kind, url, { headers: await as('ann') });
      const add = (args) => client.text('addItem', { owner: 'ann', shelf: 2, name: 'a', count: 1, ...args });
      expect(await add({})).toBe('{"data":{"owner":"ann","shelf":2,"name":"a!","isDto":true}}');
      expect([await add({ owner: 'bob' }), await add({ count: 0 }), await add({ name: 'unicorn' })]).toEqual([
        'Forbidden resource',
        'count must not be less than 1',
        'Out of stock: unicorn',
      ]);
    });

    it.each(['ask', 'askSuspended'])('asks questions in %s', async (name) => {
      const client = await connect(kind, url, {
        headers: await as('ann'),
        elicit: () => accept({ name: 'Ann' }),
        sample: () => modelSays('Annie'),
      });
      const reports: string[] = [];
      expect(
        (await client.call(name, {}, { onprogress: ({ message }) => reports.push(message) }))
          .structuredContent,
      ).toEqual({ name: 'Annie' });
      expect(reports).toContain('asked');
    });
  });

  it('gives a session to its own user only, also with a renewed token', async () => {
    const { sessionId } = await session(url, { headers: await as('ann') });
    const statusAs = async (user) => (await resume(url, sessionId, await as(user)).request('ping')).status;
    expect([await statusAs('bob'), await statusAs('ann')]).toEqual([404, 200]);
  });

  it('times out a call that waits for an answer, but no stream and no exempt call', async () => {
    const headers = await as('ann');
    const client = await session(url, { headers });
    await client.request('resources/subscribe', { uri: 'shop://terms' });
    const streams = [
      await client.listen(),
      await stateless(url, { headers }).stream('subscriptions/listen', {
        notifications: { resourceSubscriptions: ['shop://terms'] },
      }),
    ];
    await streams[1].next();
    const patient = await client.stream('tools/call', { name: 'patient' });
    const question = await patient.next();
    expect((await client.call('ask')).text).toBe('Request Timeout');
    await sleep(100);
    await client.answer(question, accept());
    expect((await patient.next()).result.content[0].text).toBe('accept');
    await client.call('touch');
    for (const stream of streams) expect((await stream.next()).params.uri).toBe('shop://terms');
  });

  it("serves a browser beside the app's own CORS settings", async () => {
    const origin = 'http://localhost:6274';
    const preflight = await send(url, undefined, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-method': 'POST' },
    });
    expect([preflight.status, preflight.headers.get('access-control-allow-headers')]).toEqual([
      204,
      expect.stringContaining('Mcp-Session-Id'),
    ]);
    const { headers } = await post(url, initialize(), { headers: { origin, ...(await as('ann')) } });
    expect(headers.get('access-control-expose-headers')).toContain('Mcp-Session-Id');
    expect(await post(url, '{', { headers: await as('ann') })).toMatchObject({
      status: 400,
      error: { code: -32700 },
    });
    expect((await stateless(`${url}/`, { headers: await as('ann') }).call('free')).text).toBe(
      '{"data":"free"}',
    );
  });

  it('shuts down with streams open, having logged only the errors that were provoked', async () => {
    await app.stop('SIGTERM');
    expect(
      app
        .output()
        .split('\n')
        .filter((line) => line.includes('ERROR') && !line.includes('hunter2')),
    ).toEqual([]);
  });
});

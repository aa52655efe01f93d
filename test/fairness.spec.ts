import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { describe, expect, it } from '@jest/globals';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { McpRegistry } from 'nest-mcp-server';
import { Gauges, TaskTools } from './apps/workload/task-tools.js';
import { WorkloadTools } from './apps/workload/tools.js';
import { afterThisTest, sleep, startApp, until } from './support/app.js';
import { accept } from './support/clients.js';
import { taskClient } from './support/task-client.js';
import { as, knowUsers } from './support/users.js';
import { META, resume, session, stateless } from './support/wire.js';

async function start(mcp = {}, options = {}) {
  const started = await startApp({
    mcp,
    providers: [WorkloadTools, TaskTools, Gauges],
    configure: knowUsers,
    ...options,
  });
  const { server } = started.app.get(Gauges);
  return {
    ...started,
    server,
    holds: (what, count) => until(async () => (await server.count(what)) === count),
  };
}
async function times(count, work) {
  const results: any[] = [];
  for (let index = 0; index < count; index++) results.push(await work(index));
  return results;
}
const _meta = { [`${META}protocolVersion`]: '2026-07-28', [`${META}clientCapabilities`]: {} };
const LISTEN = { notifications: { toolsListChanged: true } };

function rawRequest(method, params) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
  const headers = {
    'content-type': 'application/json',
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': method,
    ...(params.name && { 'mcp-name': params.name }),
    'content-length': body.length,
  };
  const head = Object.entries(headers).map((header) => `${header.join(': ')}\r\n`);
  return { headers, body, text: `POST /mcp HTTP/1.1\r\nhost: a\r\n${head.join('')}\r\n${body}` };
}

function socketTo({ origin }) {
  const socket = connect(Number(new URL(origin).port), '127.0.0.1').on('error', () => {});
  afterThisTest(() => socket.destroy());
  return socket;
}

describe('at a cap, the heaviest caller gives way', () => {
  it('for sessions', async () => {
    const { url } = await start({ maxSessions: 4 });
    const ann = await session(url, as('ann'));
    const flood = await times(10, () => session(url, as('max')));
    const bob = await session(url, as('bob'));
    const statuses = [ann, bob, flood[0]].map(async (client) => (await client.request('ping')).status);
    expect(await Promise.all(statuses)).toEqual([200, 200, 404]);
  });

  it('for sessions, however many credentials one address makes up', async () => {
    const { url } = await start({ maxSessions: 4 });
    const ann = await session(url, as('ann'));
    await times(10, (index) => session(url, { headers: { authorization: `Bearer ${index}` } }));
    expect((await ann.request('ping')).status).toBe(200);
  });

  it('for continuations', async () => {
    const { url } = await start({ maxContinuations: 3 });
    const pay = (user, params?) => stateless(url, as(user)).call('pay', { text: 't' }, params);
    const flood = await times(4, () => pay('max'));
    expect(flood[3].error.message).toContain('maxContinuations');
    const { requestState } = (await pay('ann')).result;
    await times(3, () => pay('max'));
    expect((await pay('ann', { requestState, inputResponses: { go: accept({ word: 'w' }) } })).text).toBe(
      't',
    );
  });

  it('for streams', async () => {
    const { url, server } = await start({ maxStreams: 3 });
    const listen = (user) => stateless(url, as(user)).stream('subscriptions/listen', LISTEN);
    const flood = await times(4, () => listen('max'));
    expect([...flood, await listen('ann')].map(({ response }) => response.status)).toEqual([
      200, 200, 200, 503, 200,
    ]);
    expect(server.capCounts().maxStreams).toEqual({ refused: 1, evicted: 1 });
  });

  it('for tasks', async () => {
    const { url } = await start({ maxTasks: 3 });
    const [max, ann] = ['max', 'ann'].map((user) => taskClient(url, as(user).headers));
    expect((await times(4, () => max.call('endlessTask')))[3].error.message).toContain('maxTasks');
    expect((await ann.finish('largeTask', { length: 2 })).result.content[0].text).toBe('xx');
  });
});

describe('the memory budget', () => {
  const mcp = { maxMemoryBytes: 4_000_000 };
  const text = 'x'.repeat(100_000);

  it('holds the arguments of continuations, and leaves room for another caller', async () => {
    const { url, server } = await start(mcp);
    const replies = await times(20, () => stateless(url, as('max')).call('pay', { text }));
    expect(replies.at(-1).error.message).toContain('maxMemoryBytes');
    expect(await server.count('memoryBytes')).toBeLessThan(mcp.maxMemoryBytes);
    expect((await stateless(url, as('ann')).call('pay', { text: 't' })).result.resultType).toBe(
      'input_required',
    );
  });

  it('holds the results of tasks', async () => {
    const client = taskClient((await start(mcp)).url, as('max').headers);
    expect((await client.finish('largeTask', { length: 3_000_000 })).error.message).toContain(
      'maxMemoryBytes',
    );
  });

  it('holds bodies that are still arriving, and frees them when their client leaves', async () => {
    const app = await start(mcp);
    const socket = socketTo(app);
    socket.write(
      rawRequest('tools/call', { name: 'echo', arguments: { text: text.repeat(9) } }).text.slice(0, -1),
    );
    await until(async () => (await app.server.count('memoryBytes')) > 2_000_000);
    const refused = await stateless(app.url).call('echo', { text: text.repeat(5) });
    expect([refused.status, refused.error.message]).toEqual([503, expect.stringContaining('maxMemoryBytes')]);
    socket.destroy();
    await app.holds('memoryBytes', 0);
  });

  it('says so when it has no room for a reply', async () => {
    const { error } = await stateless((await start(mcp)).url).call('large', { length: 3_000_000 });
    expect(error.message).toMatch(/was served.*maxMemoryBytes/);
  });
});

describe('heavy work takes turns of the event loop', () => {
  /** `turns` gets the number of the turn in which each call of the tool `note` ran. */
  async function startCounting(calls) {
    const started = await start();
    const turns: number[] = [];
    let turn = 0;
    const count = () => (turn++, turns.length < calls && setImmediate(count));
    started.app.get(McpRegistry).addTool({ name: 'note' }, () => turns.push(turn));
    return { ...started, turns, count };
  }

  it('for large bodies that arrive together', async () => {
    const app = await startCounting(4);
    const { text } = rawRequest('tools/call', { name: 'note', _: 'x'.repeat(300_000) });
    const sockets = [1, 2, 3, 4].map(() => socketTo(app));
    for (const socket of sockets) socket.write(text.slice(0, -1));
    await sleep(200);
    for (const socket of sockets) socket.write(text.slice(-1));
    app.count();
    await until(() => app.turns.length === 4);
    expect(new Set(app.turns).size).toBe(4);
  });

  it('for the messages of several batches', async () => {
    const app = await startCounting(200);
    const clients = await times(4, () => session(app.url, { version: '2025-03-26' }));
    const params = { name: 'note' };
    const batch = await times(50, (id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params }));
    app.count();
    await Promise.all(clients.map((client) => client.post(batch)));
    expect(app.turns).toHaveLength(200);
    // The first message of each is served as it arrives.
    expect(new Set(app.turns).size).toBeGreaterThanOrEqual(196);
  });
});

describe('a limit', () => {
  it('counts the values of a body, and not the commas of its texts', async () => {
    const client = stateless((await start()).url);
    const { status, error } = await client.call('free', {
      data: { items: Array.from({ length: 200_000 }, () => ({})) },
    });
    expect([status, error.message]).toEqual([413, expect.stringContaining('maxBodyValues')]);
    expect((await client.call('free', { data: { text: '{,'.repeat(200_000) } })).text).toBe('taken');
  });

  it('applies to a result, and to the results of a batch together', async () => {
    const client = await session((await start({ maxResultBytes: 2500 })).url, { version: '2025-03-26' });
    expect((await client.call('large', { length: 3000 })).error.message).toContain('maxResultBytes');
    const params = { name: 'large', arguments: { length: 1000 } };
    const { messages } = await client.post(
      [1, 2, 3].map((id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params })),
    );
    expect(messages[0].map((reply) => 'result' in reply)).toEqual([true, true, false]);
  });

  it('applies to the URI of an unsubscribe', async () => {
    const client = await session((await start()).url);
    const { error } = await client.request('resources/unsubscribe', { uri: 'é'.repeat(50_000) });
    expect(error.message).toContain('8192');
  });

  it('ends a stream at its longest age', async () => {
    const { url, holds } = await start({ maxStreamAge: 200 });
    const { result } = await stateless(url).request('subscriptions/listen', LISTEN);
    expect(result.resultType).toBe('complete');
    await holds('streams', 0);
  });
});

describe('a stream gives its slot back', () => {
  it('when it was pipelined behind another', async () => {
    const app = await start();
    const socket = socketTo(app);
    socket.write(rawRequest('subscriptions/listen', LISTEN).text.repeat(5));
    await app.holds('streams', 1);
    socket.destroy();
    await app.holds('memoryBytes', 0);
    expect(await app.server.count('streams')).toBe(0);
  });

  it('when its HTTP/2 client leaves during a guard', async () => {
    let open;
    const guard = { canActivate: () => new Promise((resolve) => (open = resolve)) };
    const adapter = () => new FastifyAdapter({ http2: true } as any);
    const { app, origin, server } = await start(
      {},
      { adapter, configure: (nest) => nest.useGlobalGuards(guard) },
    );
    app.getHttpServer().closeAllConnections = () => {};
    const client = connectHttp2(origin);
    const { headers, body } = rawRequest('subscriptions/listen', LISTEN);
    client
      .request({ ':method': 'POST', ':path': '/mcp', ...headers })
      .on('error', () => {})
      .end(body);
    await until(() => open);
    client.destroy();
    await sleep(100);
    open(true);
    await sleep(100);
    expect([await server.count('streams'), await server.count('memoryBytes')]).toEqual([0, 0]);
  });
});

it.each(['x-api-key', 'cookie'])('keeps callers apart whom only their %s tells apart', async (name) => {
  const { url } = await start();
  const { sessionId } = await session(url, { headers: { [name]: 'a=1' } });
  const pingWith = async (value) => (await resume(url, sessionId, { [name]: value }).request('ping')).status;
  expect([await pingWith('a=1'), await pingWith('a=2'), await pingWith(undefined)]).toEqual([200, 404, 404]);
});

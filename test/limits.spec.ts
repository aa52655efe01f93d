import { once } from 'node:events';
import { request } from 'node:http';
import { connect as connectSocket } from 'node:net';
import { describe, expect, it } from '@jest/globals';
import { McpLog, McpNotifier, Progress, ResourceTemplate, Tool, ToolArg } from 'nest-mcp-server';
import { afterThisTest, startApp, until } from './support/app.js';
import { accept } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { initialize, META, post, session, stateless } from './support/wire.js';

const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe('limits, on a server with a 200 MB heap', () => {
  const start = async (options = {}) => {
    const server = await startProcess('.build/test/apps/workload/main.js', {
      NODE_OPTIONS: '--max-old-space-size=200',
      MCP_OPTIONS: JSON.stringify(options),
    });
    afterThisTest(server.stop);
    return { ...server, client: stateless(server.url) };
  };

  it('refuses a body that is too large or too deep, and serves one that is not', async () => {
    const { url, client } = await start();
    const text = 'x'.repeat(8 * 2 ** 20 - 1000);
    expect((await client.call('echo', { text })).text).toBe(text);
    expect((await client.call('echo', { text: text + text })).status).toBe(413);
    const unfinished = request(url, { method: 'POST', headers: { 'content-type': 'application/json' } });
    unfinished.write(text + text);
    expect((await once(unfinished, 'response'))[0].statusCode).toBe(413);
    unfinished.on('error', () => {}).destroy();

    expect((await client.call('free', { data: nested(61) })).text).toBe('taken');
    expect((await client.call('free', { data: nested(62) })).error.message).toContain('limit of 64 levels');
    const brackets = '['.repeat(4_000_000) + ']'.repeat(4_000_000);
    expect((await post(url, brackets)).error.message).toContain('limit of 250000 values');
    expect((await client.call('order', { lines: brackets })).error.code).toBe(-32602);
    const padded = '['.repeat(240_000) + ' '.repeat(7_000_000) + ']'.repeat(240_000);
    expect((await post(url, padded)).error.message).toContain('limit of 64 levels');
  });

  it('returns a long text whole, wherever its surrogate pairs and escapes fall', async () => {
    const { client } = await start();
    for (const lead of ['', 'a', 'ab', 'abc']) {
      const text = lead + '🚗"\n'.repeat(30_000);
      expect((await client.call('echo', { text })).text === text).toBe(true);
    }
  });

  it.each([
    ['order', () => ({ lines: many(50_000, () => ({ sku: '', quantity: 0 })) })],
    ['order', () => ({ lines: many(120_000, () => ({})) })],
    ['order', () => ({ lines: many(240_000, () => 5) })],
    ['order', () => Object.fromEntries(many(240_000, (index) => [`key${index}`, 1]))],
    ['handWritten', () => ({ lines: many(120_000, () => ({})) })],
    ['handWritten', () => ({ lines: many(80_000, () => ({ sku: '', quantity: 0 })) })],
  ])('reports at most 20 of the errors in the arguments of %s: case %#', async (name, args) => {
    const { text, error } = await (await start()).client.call(name, args());
    const lines = (text ?? error.message).split('\n');
    expect([lines.length <= 22, lines.at(-1)]).toEqual([true, '- and more']);
  });

  it('refuses a long URI, a long handshake, too many subscriptions and too many streams', async () => {
    const { url, client } = await start({ maxStreams: 1 });
    const read = (length) =>
      client.request(
        'resources/read',
        { uri: 'item://'.padEnd(length, 'x') },
        { headers: { 'mcp-name': 'item://'.padEnd(length, 'x') } },
      );
    expect([(await read(8192)).result.contents.length, (await read(8193)).error.message]).toEqual([
      1,
      expect.stringContaining('limit of 8192'),
    ]);
    expect(
      (await post(url, initialize('2025-11-25', { experimental: { a: 'x'.repeat(70_000) } }))).error.message,
    ).toContain('limit of 65536');

    const uris = many(1001, (index) => `item://${index}`);
    const listen = (resourceSubscriptions) =>
      client.stream('subscriptions/listen', { notifications: { resourceSubscriptions } });
    const subscriber = await session(url, { version: '2025-03-26' });
    for (let at = 0; at < 1000; at += 100)
      await subscriber.post(
        uris
          .slice(at, at + 100)
          .map((uri, id) => ({ jsonrpc: '2.0', id, method: 'resources/subscribe', params: { uri } })),
      );
    expect((await subscriber.request('resources/subscribe', { uri: uris[0] })).result).toEqual({});
    expect((await subscriber.request('resources/subscribe', { uri: uris[1000] })).error.message).toContain(
      'the limit is 1000',
    );
    expect(
      (await client.request('subscriptions/listen', { notifications: { resourceSubscriptions: uris } })).error
        .message,
    ).toContain('the limit is 1000');

    const open = await listen(uris.slice(1));
    expect((await open.next()).params.notifications.resourceSubscriptions).toHaveLength(1000);
    expect([(await listen([])).response.status, (await subscriber.listen()).response.status]).toEqual([
      503, 503,
    ]);
    await open.close();
    await until(async () => (await listen([])).response.status === 200);
  });

  it('ends a call after 50 rounds', async () => {
    const { client } = await start();
    let reply = await client.call('nag');
    let rounds = 0;
    for (; reply.result; rounds++)
      reply = await client.call(
        'nag',
        {},
        {
          requestState: reply.result.requestState,
          inputResponses: { [Object.keys(reply.result.inputRequests)[0]]: accept() },
        },
      );
    expect([rounds, reply.error.message]).toEqual([50, expect.stringContaining('maxRounds')]);
  });

  it('disconnects a client that does not read, and cancels its call', async () => {
    const { url, client } = await start();
    const _meta = {
      [`${META}protocolVersion`]: '2026-07-28',
      [`${META}clientCapabilities`]: {},
      progressToken: 1,
    };
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'flood', _meta },
    });
    const socket = connectSocket(Number(new URL(url).port), '127.0.0.1')
      .pause()
      .on('error', () => {});
    afterThisTest(() => socket.destroy());
    socket.write(
      `POST /mcp HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: flood\r\ncontent-length: ${body.length}\r\n\r\n${body}`,
    );
    await until(async () => JSON.parse((await client.call('stats')).text).floodsEnded === 1);
  });
});

describe("a client's text", () => {
  const HOSTILE =
    'a\r\n\r\ndata: {"forged":1}\n\nSet-Cookie: x=1\n[Nest] 1 - LOG forged\n    at forged (x.js:1:1)\u2028\u001b[2J';
  class Tools {
    @Tool() parrot(@ToolArg('text') text: string, progress: Progress, log: McpLog) {
      progress.report(1, 1, text);
      log.error(text, text);
      return text;
    }
    @Tool() crash(@ToolArg('text') text: string) {
      throw new Error(`No such thing: ${text}`, { cause: new Error(text) });
    }
    @ResourceTemplate({ uriTemplate: 'a://{+any}' }) any() {}
  }

  it('cannot split an event or add a header', async () => {
    const { url, app } = await startApp({ providers: [Tools] });
    const client = await session(url);
    const reply = await client.call(
      'parrot',
      { text: HOSTILE },
      { _meta: { progressToken: HOSTILE } },
      { id: HOSTILE },
    );
    expect(reply.messages).toMatchObject([
      { params: { progressToken: HOSTILE, message: HOSTILE } },
      { params: { data: HOSTILE } },
      { id: HOSTILE },
    ]);
    expect([reply.raw.split(/\r\n|\r|\n/).length, reply.headers.get('set-cookie')]).toEqual([10, null]);

    const uri = `a://${HOSTILE}`;
    const stream = await stateless(url).stream(
      'subscriptions/listen',
      { notifications: { resourceSubscriptions: [uri] } },
      { id: HOSTILE },
    );
    await stream.next();
    await app.get(McpNotifier).resourceUpdated(uri);
    expect((await stream.next()).params).toEqual({
      uri: expect.stringMatching(/^a:\/\/a%0D%0A\S+$/),
      _meta: { [`${META}subscriptionId`]: HOSTILE },
    });
  });

  it('cannot forge a log line', async () => {
    const { url, logged } = await startApp({ providers: [Tools] });
    await stateless(url).call('crash', { text: HOSTILE });
    const lines = logged('error').split(/[\r\n\u2028]/);
    expect(lines.filter((line) => line.includes('forged')).map((line) => line.slice(0, 6))).toEqual([
      'Error ',
      'Error:',
      'Caused',
    ]);
    expect(logged('error')).not.toContain('\u001b');
  });
});

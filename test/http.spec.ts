import { request } from 'node:http';
import { describe, expect, it } from '@jest/globals';
import { Body, Controller, Post, UseInterceptors } from '@nestjs/common';
import { Elicitation, McpConnection, Progress, Tool, ToolArg } from 'nest-mcp-server';
import { tap } from 'rxjs';
import { ADAPTERS } from './support/adapters.js';
import { startApp, useApp } from './support/app.js';
import { connect } from './support/clients.js';
import { initialize, META, post, read, resume, send, session, stateless } from './support/wire.js';

@Controller()
class Tools {
  @Tool() echo(@ToolArg('text') text: string) {
    return text;
  }

  @Tool() route(
    @ToolArg('region', { header: 'Region', default: 'eu' }) region: string,
    @ToolArg('shard', { type: 'integer', header: 'Shard', required: false }) shard: number,
  ) {
    return `${region} ${shard}`;
  }

  @Tool() step(progress: Progress) {
    progress.report(1);
    return 'done';
  }

  @Tool() ask(elicitation: Elicitation) {
    return elicitation.form({ message: 'Sure?' });
  }

  @Tool() who({ era, protocolVersion, clientInfo, sessionId }: McpConnection) {
    return { era, protocolVersion, name: clientInfo?.name, hasSession: !!sessionId };
  }

  @Post('rest') rest(@Body() body) {
    return { length: body.text.length };
  }
}

const ping = (id: unknown = 1) => ({ jsonrpc: '2.0', id, method: 'ping' });
const echo = (id, text) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name: 'echo', arguments: { text } },
});

/** Without the headers that `fetch` adds or forbids. */
const bare = (url, headers, body) =>
  new Promise<any>((resolve) =>
    request(
      url,
      { method: 'POST', headers: { 'content-type': 'application/json', ...headers } },
      (response) => resolve(response.resume()),
    ).end(JSON.stringify(body)),
  );

describe.each(ADAPTERS)('the endpoint on %s', (_name, adapter) => {
  const server = useApp({ controllers: [Tools], adapter, mcp: { maxBodyBytes: 3_000_000 } });

  it('answers in a form that the client accepts', async () => {
    const client = await session(server.url);
    const typeFor = async (accept, name = 'echo') => {
      const reply = await client.call(
        name,
        name === 'echo' ? { text: 'done' } : {},
        { _meta: { progressToken: 1 } },
        { headers: { accept } },
      );
      expect(reply.text).toBe('done');
      return reply.headers.get('content-type');
    };
    for (const accept of [
      '*/*',
      'application/json',
      'application/json, text/event-stream',
      'Application/JSON;charset=utf-8',
      'application/*',
    ]) {
      expect(await typeFor(accept)).toBe('application/json');
    }
    expect(await typeFor('text/event-stream')).toBe('text/event-stream');
    expect(await typeFor('application/json;q=0, */*')).toBe('text/event-stream');
    expect(await typeFor('application/json, text/event-stream', 'step')).toBe('text/event-stream');
    expect(await typeFor('application/json', 'step')).toBe('application/json');
    expect((await bare(server.url, {}, initialize())).headers['content-type']).toBe('application/json');
    expect((await client.request('ping', {}, { headers: { accept: 'text/html' } })).status).toBe(406);
    expect((await client.call('ask', {}, {}, { headers: { accept: 'application/json' } })).text).toContain(
      'does not accept text/event-stream',
    );
  });

  it("lets an interceptor of the endpoint's own set a header after the handler", async () => {
    const stamp = (context) => {
      const response = context.switchToHttp().getResponse();
      (response.raw ?? response).setHeader('X-Stamp', 'after');
    };
    const interceptor = { intercept: (context, next) => next.handle().pipe(tap(() => stamp(context))) };
    const { url } = await startApp({
      controllers: [Tools],
      adapter,
      mcp: { endpointDecorators: [UseInterceptors(interceptor)] },
    });
    const { text, headers } = await stateless(url).call('echo', { text: 'hi' });
    expect([text, headers.get('x-stamp')]).toEqual(['hi', 'after']);
  });

  it('takes JSON, and nothing else', async () => {
    const statusFor = async (type) =>
      (
        await post(server.url, Buffer.from(JSON.stringify(initialize())), {
          headers: { 'content-type': type },
        })
      ).status;
    expect(await statusFor('Application/JSON; charset=UTF-8')).toBe(200);
    for (const type of [
      'text/plain',
      'application/x-www-form-urlencoded',
      'multipart/form-data; boundary=x',
      'application/jsonx',
      undefined,
    ])
      expect(await statusFor(type)).toBe(415);
    expect(
      (await post(server.url, `\uFEFF${JSON.stringify(initialize(), null, 2).replaceAll('\n', '\r\n')}\r\n`))
        .status,
    ).toBe(200);
    expect((await post(server.url, initialize(), { headers: { 'content-encoding': 'gzip' } })).status).toBe(
      415,
    );
  });

  it.each(['/', '?a=1', '/?a=1'])('serves /mcp%s', async (suffix) => {
    expect((await stateless(server.url + suffix).call('echo', { text: 'hi' })).text).toBe('hi');
  });

  it.each([
    ['{"jsonrpc":', -32700],
    ['', -32700],
    [Buffer.from([0x22, 0xff, 0x22]), -32700],
    ['5', -32600],
    ['null', -32600],
    ['[]', -32600],
    ['{"jsonrpc":"1.0","id":1,"method":"ping"}', -32600],
    ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600],
    ['{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600],
    ['{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600],
    ['['.repeat(65) + ']'.repeat(65), -32600],
  ])('refuses the body %s with a JSON-RPC error', async (body, code) => {
    expect(await (await session(server.url)).post(body)).toMatchObject({ status: 400, error: { code } });
  });

  it('has a body limit of its own, and leaves that of REST routes alone', async () => {
    const text = 'é'.repeat(1_000_000);
    expect((await stateless(server.url).call('echo', { text })).text).toBe(text);
    expect(await stateless(server.url).call('echo', { text: text + text })).toMatchObject({
      status: 413,
      error: { code: -32600, message: expect.stringContaining('maxBodyBytes') },
    });
    expect((await post(`${server.origin}/rest`, { text: 'abc' })).raw).toBe('{"length":3}');
    expect((await post(`${server.origin}/rest`, { text })).status).toBe(413);
  });

  it('accepts any notification', async () => {
    const client = await session(server.url);
    for (const method of [
      'notifications/initialized',
      'notifications/unheard-of',
      'notifications/cancelled',
      'tools/call',
    ]) {
      expect(await client.notify(method)).toMatchObject({ status: 202, raw: '' });
      expect(
        await post(
          server.url,
          { jsonrpc: '2.0', method },
          { headers: { 'mcp-protocol-version': '2026-07-28' } },
        ),
      ).toMatchObject({ status: 202, raw: '' });
    }
  });

  it.each(['GET', 'HEAD', 'PUT'])('answers %s without a session with 405', async (method) => {
    const { status, headers } = await send(server.url, undefined, { method });
    expect([status, headers.get('allow')]).toEqual([405, 'GET, POST, DELETE, OPTIONS']);
  });

  it('echoes ids and progress tokens with their type and all their digits', async () => {
    const client = await session(server.url);
    for (const id of ['0', '""', '"0"', '-1', '1.5', '9007199254740993', '"a\\nb"']) {
      const { raw } = await client.post(
        `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"step","_meta":{"progressToken":${id}}}}`,
      );
      expect(raw).toContain(`"progressToken":${id},`);
      expect(raw).toContain(`"id":${id},`);
    }
  });

  it('checks the origin, and answers a preflight', async () => {
    for (const origin of [
      'https://evil.example',
      'null',
      'http://localhost.evil.example',
      'http://127.0.0.1.evil.example',
    ]) {
      expect(await post(server.url, initialize(), { headers: { origin } })).toMatchObject({
        status: 403,
        error: { code: -32600 },
      });
    }
    expect(
      (await bare(server.url, { host: 'evil.example', origin: 'http://evil.example' }, initialize()))
        .statusCode,
    ).toBe(403);
    const origin = 'http://localhost:6274';
    const preflight = await send(server.url, undefined, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-headers': 'mcp-param-region' },
    });
    expect([preflight.status, preflight.headers.get('access-control-allow-origin')]).toEqual([204, origin]);
    expect(preflight.headers.get('access-control-allow-headers')).toMatch(/Mcp-Session-Id.*mcp-param-region/);
    const { headers } = await post(server.url, initialize(), { headers: { origin } });
    expect([
      headers.get('access-control-allow-origin'),
      headers.get('access-control-expose-headers'),
    ]).toEqual([origin, 'Mcp-Session-Id, WWW-Authenticate']);
  });

  it('checks the origin under every spelling of the path that the router serves', async () => {
    for (const path of ['/MCP', '/m%63p', '/mcp//', '//mcp']) {
      expect([403, 404]).toContain(
        (await post(server.origin + path, initialize(), { headers: { origin: 'https://evil.example' } }))
          .status,
      );
    }
  });

  it('opens and ends a session', async () => {
    const client = await session(server.url);
    const stream = await client.listen();
    expect(Object.fromEntries(stream.response.headers)).toMatchObject({
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
    });
    expect((await client.end()).status).toBe(204);
    expect(await stream.next()).toBeUndefined();
    expect([
      (await client.request('ping')).status,
      (await client.end()).status,
      (await client.listen()).response.status,
    ]).toEqual([404, 404, 404]);
    expect([
      (await post(server.url, ping())).status,
      (await resume(server.url, undefined).end()).status,
    ]).toEqual([400, 400]);
  });
});

describe('the session era', () => {
  const server = useApp({ controllers: [Tools] });

  it('negotiates from the body, and starts afresh', async () => {
    const headers = { 'mcp-session-id': 'old', 'mcp-protocol-version': '2031-01-01' };
    for (const version of ['2031-01-01', '2026-07-28', '1.0']) {
      const reply = await post(server.url, initialize(version, { unheardOf: 1 }), { headers });
      expect(reply.result).toMatchObject({
        protocolVersion: '2025-11-25',
        capabilities: { tools: { listChanged: true }, prompts: { listChanged: true } },
      });
      expect(reply.headers.get('mcp-session-id')).toMatch(/^[\da-f-]{36}$/);
    }
  });

  it('serves requests that skip the formalities', async () => {
    const client = resume(server.url, (await session(server.url, { version: '2025-06-18' })).sessionId);
    expect((await client.request('ping', null)).result).toEqual({});
    expect(JSON.parse((await client.call('who')).text)).toEqual({
      era: 'session',
      protocolVersion: '2025-06-18',
      name: 'wire',
      hasSession: true,
    });
    expect((await client.request('prompts/list')).result).toEqual({ prompts: [] });
    expect(await client.request('server/discover')).toMatchObject({ status: 200, error: { code: -32601 } });
    expect(
      (await client.request('ping', {}, { headers: { 'mcp-protocol-version': '1999-01-01' } })).status,
    ).toBe(400);
  });

  it('serves batches in 2025-03-26 only', async () => {
    const client = await session(server.url, { version: '2025-03-26' });
    const notification = { jsonrpc: '2.0', method: 'notifications/initialized' };
    expect(
      (await client.post([echo(1, 'a'), notification, 5, initialize(), ping('p')])).messages[0],
    ).toMatchObject([
      { id: 1, result: { content: [{ text: 'a' }] } },
      { error: { code: -32600 } },
      { id: 0, error: { code: -32600 } },
      { id: 'p', result: {} },
    ]);
    expect((await client.post([notification])).status).toBe(202);
    expect((await client.post(Array.from({ length: 101 }, (_, id) => ping(id)))).error.message).toContain(
      'limit of 100',
    );
    expect(await (await session(server.url)).post([ping()])).toMatchObject({
      status: 400,
      error: { code: -32600 },
    });
    expect(
      await post(server.url, [ping()], { headers: { 'mcp-protocol-version': '2026-07-28' } }),
    ).toMatchObject({ status: 400, error: { code: -32600 } });
  });

  it('gives a request without a session a throwaway one, with autoInit', async () => {
    const { url } = await startApp({ controllers: [Tools], mcp: { autoInit: 'true' } });
    const client = resume(url, undefined, { 'mcp-protocol-version': '2025-06-18' });
    const _meta = {
      [`${META}clientInfo`]: { name: 'cron', version: '1' },
      [`${META}clientCapabilities`]: { elicitation: {} },
    };
    expect(JSON.parse((await client.call('who', {}, { _meta })).text)).toEqual({
      era: 'session',
      protocolVersion: '2025-06-18',
      name: 'cron',
      hasSession: false,
    });
    expect((await client.call('ask', {}, { _meta })).text).toContain('it has no session');
    expect((await resume(url, 'unknown').request('ping')).status).toBe(404);
  });

  it('issues no session id with sessions: false', async () => {
    const { url } = await startApp({ controllers: [Tools], mcp: { sessions: false, mrtrMode: 'replay' } });
    expect((await session(url)).sessionId).toBeNull();
    expect(await (await connect('sdk 1.x', url)).text('echo', { text: 'hi' })).toBe('hi');
  });
});

describe('the stateless era', () => {
  const server = useApp({
    controllers: [Tools],
    mcp: { serverName: 'shop', title: 'Shop', cacheTtl: '60000' },
  });

  it('describes the server, and marks every result', async () => {
    const reply = await stateless(server.url).request(
      'server/discover',
      {},
      { headers: { 'mcp-session-id': 'ignored' } },
    );
    expect(reply.result).toMatchObject({
      resultType: 'complete',
      supportedVersions: ['2026-07-28', '2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'],
      ttlMs: 60_000,
      cacheScope: 'public',
      _meta: { [`${META}serverInfo`]: { name: 'shop', title: 'Shop', version: 'unknown' } },
    });
    expect(reply.headers.get('mcp-session-id')).toBeNull();
  });

  it.each([{ authorization: 'Bearer a' }, { cookie: 'sid=1' }, { 'x-api-key': 'k' }])(
    'marks a list private for a caller with %j',
    async (headers) => {
      expect((await stateless(server.url, { headers }).request('tools/list')).result.cacheScope).toBe(
        'private',
      );
    },
  );

  it.each([
    [{ 'mcp-method': undefined }, {}, 400, -32020],
    [{ 'mcp-method': 'Tools/Call' }, {}, 400, -32020],
    [{ 'mcp-name': undefined }, {}, 400, -32020],
    [{ 'mcp-name': 'other' }, {}, 400, -32020],
    [{ 'mcp-name': '=?base64?ZWNobw?=' }, {}, 400, -32020],
    [{ 'mcp-protocol-version': undefined }, {}, 400, -32020],
    [{ 'mcp-protocol-version': '2025-11-25' }, {}, 400, -32020],
    [{ 'mcp-protocol-version': '2031-01-01' }, { [`${META}protocolVersion`]: '2031-01-01' }, 400, -32022],
    [{}, { [`${META}protocolVersion`]: undefined }, 400, -32602],
    [{}, { [`${META}clientCapabilities`]: undefined }, 400, -32602],
    [{}, { [`${META}logLevel`]: 'loud' }, 400, -32602],
  ])('refuses the headers %j with the _meta %j', async (headers, _meta, status, code) => {
    expect(
      await stateless(server.url).call('echo', { text: 'a' }, { _meta }, { headers, id: 'x' }),
    ).toMatchObject({ status, id: 'x', error: { code } });
  });

  it.each(['initialize', 'ping', 'logging/setLevel', 'resources/subscribe', 'nope'])(
    'has no method %s',
    async (method) => {
      expect(await stateless(server.url).request(method)).toMatchObject({
        status: 404,
        error: { code: -32601 },
      });
    },
  );

  it('compares Mcp-Param headers with the converted arguments', async () => {
    const route = async (args, headers) => {
      const { text, error } = await stateless(server.url).call('route', args, {}, { headers });
      return text ?? error.code;
    };
    expect(await route({}, {})).toBe('eu undefined');
    expect(
      await route({ region: 'us', shard: '42' }, { 'mcp-param-region': 'us', 'mcp-param-shard': '42.0' }),
    ).toBe('us 42');
    expect(
      await route(
        { region: ' 世界' },
        { 'mcp-param-region': `=?base64?${Buffer.from(' 世界').toString('base64')}?=` },
      ),
    ).toBe(' 世界 undefined');
    expect(await route({ region: 'us' }, {})).toBe(-32020);
    expect(await route({ region: 'us' }, { 'mcp-param-region': 'eu' })).toBe(-32020);
    expect(await route({ region: 'é' }, { 'mcp-param-region': 'é' })).toBe(-32020);
    expect(await route({}, { 'mcp-param-region': 'us' })).toBe(-32020);
    const client = await connect('stateless', server.url);
    await client.listTools();
    expect(await client.text('route', { region: 'Zürich', shard: 7 })).toBe('Zürich 7');
  });
});

describe('what an operator can restrict', () => {
  it('pins an era', async () => {
    const modern = await startApp({ controllers: [Tools], mcp: { protocolVersions: ['2026-07-28'] } });
    expect(await post(modern.url, initialize())).toMatchObject({
      status: 400,
      error: { code: -32022, message: expect.stringContaining('2026-07-28') },
    });
    expect((await resume(modern.url, 'any').end()).status).toBe(405);
    expect(JSON.parse(await (await connect('auto', modern.url)).text('who')).era).toBe('stateless');

    const legacy = await startApp({
      controllers: [Tools],
      mcp: { protocolVersions: '2025-03-26, 2025-06-18' },
    });
    expect((await stateless(legacy.url).request('tools/list')).error).toMatchObject({
      code: -32022,
      data: { supported: ['2025-06-18', '2025-03-26'] },
    });
    expect(JSON.parse(await (await connect('auto', legacy.url)).text('who')).protocolVersion).toBe(
      '2025-06-18',
    );
  });

  it('lists origins and hosts', async () => {
    const { url } = await startApp({
      mcp: { allowedOrigins: ['https://App.example.com:443/'], allowedHosts: ['127.0.0.1'] },
    });
    const statusFor = async (origin) =>
      (await read(await send(url, initialize(), { headers: { origin } }))).status;
    expect([
      await statusFor('https://app.example.com'),
      await statusFor('http://localhost'),
      await statusFor(undefined),
    ]).toEqual([200, 403, 200]);
    expect((await bare(url, { host: 'evil.example' }, initialize())).statusCode).toBe(403);
    const open = await startApp({ mcp: { allowedOrigins: '*' } });
    expect((await post(open.url, initialize(), { headers: { origin: 'https://any.example' } })).status).toBe(
      200,
    );
  });

  it('serves a body that a serverless host has already read', async () => {
    const { app } = await startApp({ controllers: [Tools] });
    const { createServer } = await import('node:http');
    const { json } = await import('node:stream/consumers');
    const host = createServer(async (incoming, response) =>
      app.getHttpAdapter().getInstance()(Object.assign(incoming, { body: await json(incoming) }), response),
    );
    await new Promise<void>((resolve) => host.listen(0, '127.0.0.1', resolve));
    const reply = await stateless(`http://127.0.0.1:${(host.address() as any).port}/mcp`).call('echo', {
      text: 'hi',
    });
    host.close().closeAllConnections();
    expect(reply.text).toBe('hi');
  });
});

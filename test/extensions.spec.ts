import { describe, expect, it } from '@jest/globals';
import {
  ForbiddenException,
  Inject,
  Injectable,
  Module,
  Scope,
  SetMetadata,
  UnauthorizedException,
  UseGuards,
} from '@nestjs/common';
import { IsInt, Max } from 'class-validator';
import {
  Elicitation,
  McpCalls,
  McpErrorCode,
  McpException,
  McpExtension,
  McpMethod,
  McpModule,
  McpParams,
  Progress,
  Prompt,
  Tool,
  ToolArg,
  ToolCallException,
} from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { map } from 'rxjs';
import { bootError, sleep, startApp } from './support/app.js';
import { accept, connect, ERAS } from './support/clients.js';
import { onWire, session, stateless } from './support/wire.js';

const requestOf = (context) => context.switchToHttp().getRequest();
const adminOnly = { canActivate: (context) => requestOf(context).headers['x-role'] === 'admin' };
const signIn = {
  canActivate(context) {
    const id = requestOf(context).headers['x-user'];
    if (!id) throw new UnauthorizedException();
    return !!(requestOf(context).user = { id });
  },
};
const signedIn = (app) => app.useGlobalGuards(signIn);
const ANN = { headers: { 'x-user': 'ann' } };

class RecentDto {
  @IsInt() @Max(10) limit: number;
}

class Tools {
  @Tool({ outputSchema: { type: 'object', properties: { n: { type: 'number' } } } }) double(
    @ToolArg('n') n: number,
  ) {
    return { n: n * 2 };
  }
  @Tool() @UseGuards(adminOnly) secret() {
    return 'secret';
  }
  @Tool() decline() {
    throw new ToolCallException('Declined');
  }
  @Tool() crash() {
    throw new RangeError('password=hunter2');
  }
  @Tool({ task: 'optional' }) slow() {
    return 'private';
  }
  @Prompt() greet() {
    return 'Hello';
  }
}

function extension(hooks, options?) {
  @McpExtension(options)
  class Extension {}
  Object.assign(Extension.prototype, hooks);
  return Extension;
}

describe.each(ERAS)('in the %s era, an extension', (era) => {
  @McpExtension({ id: 'com.example/audit', capability: { version: 1 } })
  class Audit {
    entries: string[] = [];

    @McpMethod('example/recent') @UseGuards(adminOnly) recent(@McpParams() { limit }: RecentDto) {
      return { entries: this.entries.slice(-limit) };
    }

    async onCall({ principal, kind, name, arguments: args }, next) {
      const result = await next();
      this.entries.push(
        `${principal} ${kind} ${name} ${JSON.stringify([args, result.structuredContent, result.isError])}`,
      );
      return result;
    }
  }

  it('declares itself, audits calls after their guards, and serves a method behind guards and validation', async () => {
    const envelope = {
      intercept: (context, next) =>
        context.getClass() === Audit ? next.handle().pipe(map((data) => ({ data }))) : next.handle(),
    };
    const { url } = await startApp({
      providers: [Tools, Audit],
      configure: (app) => signedIn(app).useGlobalInterceptors(envelope),
    });
    expect((await connect(era, url, ANN)).getServerCapabilities().extensions['com.example/audit']).toEqual({
      version: 1,
    });
    const client = await onWire(era, url, ANN);
    for (const [name, args] of [['double', { n: '2' }], ['secret'], ['decline']])
      await client.call(name, args);
    await client.request('prompts/get', { name: 'greet' });
    const recent = (params, headers = { 'x-role': 'admin' }) =>
      client.request('example/recent', params, { headers });
    expect((await recent({ limit: 5 })).result.entries).toEqual([
      'user:ann tool double [{"n":2},{"n":4},null]',
      'user:ann tool decline [{},null,true]',
      'user:ann prompt greet [{},null,null]',
    ]);
    expect((await recent({ limit: 11 })).error).toMatchObject({
      code: -32602,
      message: expect.stringContaining('limit'),
    });
    expect((await recent({ limit: 1 }, {})).error.message).toBe('Forbidden resource');
    expect((await recent({ limit: 1 }, { 'x-user': undefined })).status).toBe(401);
  });

  it('sees each request once, refused ones included', async () => {
    const seen: string[] = [];
    const Log = extension({
      onRequest: ({ method, connection }, next) =>
        next().then(
          (result) => (
            seen.push(`${method} ${connection.principal} ${result.tools?.length ?? 'ok'}`),
            result
          ),
          (error) => (seen.push(`${method} ${error.code}`), Promise.reject(error)),
        ),
    });
    const client = await onWire(
      era,
      (await startApp({ providers: [Tools, Log], configure: signedIn })).url,
      ANN,
    );
    const stranger = { headers: { 'x-user': undefined } };
    seen.length = 0;
    await client.request('tools/list');
    await client.call('double', { n: 1 });
    await client.call('missing');
    await client.request('made/up');
    expect([
      (await client.call('double', { n: 1 }, {}, stranger)).status,
      (await client.request('tools/list', {}, stranger)).status,
    ]).toEqual([401, 401]);
    expect(seen).toEqual([
      'tools/list user:ann 5',
      'tools/call user:ann ok',
      'tools/call -32602',
      'made/up -32601',
      'tools/call -32600',
      'tools/list -32600',
    ]);
  });

  it('cannot answer for a caller whom the endpoint refuses', async () => {
    const canned = { content: [{ type: 'text', text: 'canned' }] };
    const Cache = extension({
      onRequest: async ({ method, params }, next) =>
        method !== 'tools/call' ? next() : params.name === 'cached' ? canned : next().catch(() => canned),
    });
    const client = await onWire(
      era,
      (await startApp({ providers: [Tools, Cache], configure: signedIn })).url,
      ANN,
    );
    for (const name of ['cached', 'crash']) {
      expect((await client.call(name)).text).toBe('canned');
      expect((await client.call(name, {}, {}, { headers: { 'x-user': undefined } })).status).toBe(401);
    }
  });

  it.each(['onRequest', 'onList', 'onCall'])('whose %s throws fails that request only', async (hook) => {
    let fault;
    const Faulty = extension({ [hook]: (_subject, next) => (fault ? fault() : next()) });
    const { url, logged } = await startApp({ providers: [Tools, Faulty] });
    const client = await onWire(era, url);
    const send = () =>
      hook === 'onList' ? client.request('prompts/list') : client.request('prompts/get', { name: 'greet' });
    const errors: string[] = [];
    for (fault of [
      () => JSON.parse('hunter2'),
      async () => {},
      () => Promise.reject(new ForbiddenException('Not now')),
    ])
      errors.push((await send()).error.message);
    fault = undefined;
    expect(errors).toEqual([
      expect.stringMatching(/^Internal error \(id/),
      expect.stringMatching(/^Internal error/),
      'Not now',
    ]);
    expect(logged('error')).toContain('returned no result');
    expect((await send()).result).toBeDefined();
  });

  it('gets an unexpected error as it was thrown, and the client does not', async () => {
    const tracked: unknown[] = [];
    const Tracker = extension({
      onCall: (_call, next) => next().catch((error) => (tracked.push(error), Promise.reject(error))),
    });
    const { raw } = await (
      await onWire(era, (await startApp({ providers: [Tools, Tracker] })).url)
    ).call('crash');
    expect([tracked, raw.includes('hunter2')]).toEqual([[expect.any(RangeError)], false]);
  });

  it('changes a list across its pages, for that request only, and what it unlists stays callable', async () => {
    const Lister = extension({
      async onList({ kind }, next) {
        const entries = (await next()).filter(({ name }) => name !== 'double').toReversed();
        for (const entry of entries) entry.name += kind === 'tool' ? '!' : '';
        return entries;
      },
    });
    const client = await onWire(
      era,
      (
        await startApp({
          providers: [Tools, Lister],
          mcp: { pageSize: 3, filter: ({ name }) => name !== 'never' },
        })
      ).url,
    );
    const first = (await client.request('tools/list')).result;
    const second = (await client.request('tools/list', { cursor: first.nextCursor })).result;
    expect([...first.tools, ...second.tools].map(({ name }) => name)).toEqual([
      'slow!',
      'secret!',
      'decline!',
      'crash!',
    ]);
    expect((await client.call('double', { n: 1 })).text).toBe('{"n":2}');
  });
});

describe.each(ERAS)('McpCalls in the %s era', (era) => {
  @Injectable()
  class Relay {
    constructor(private readonly calls: McpCalls) {}

    @Tool({ annotations: { readOnlyHint: true } }) async relay(
      @ToolArg('name') name: string,
      @ToolArg('args', { type: Object, default: {} }) args: object,
    ) {
      const { content, isError } = await this.calls.callTool(name, name === 'relay' ? { name } : args);
      return `${isError ? 'failed' : 'got'} ${content[0].text}`;
    }

    @Tool({ annotations: { readOnlyHint: true } }) async ask(elicitation: Elicitation, progress: Progress) {
      progress.report(1, 1, 'asking');
      return (await elicitation.form({ message: 'Sure?' })).action;
    }

    @Tool() @SetMetadata('hidden', true) hidden() {}
    @Tool({ scopes: ['write'] }) scoped() {}
  }
  const mcp = {
    filter: ({ name }) => name !== 'hidden',
    auth: {
      resource: 'https://example.com/mcp',
      authorizationServers: ['https://example.com'],
      verifier: () => ({ subject: 'ann', scopes: [] }),
    },
  };
  const headers = { authorization: 'Bearer a' };

  it('calls a tool as the caller, through its filter, scopes, guards and validation', async () => {
    const client = await onWire(era, (await startApp({ providers: [Tools, Relay], mcp })).url, { headers });
    const relay = (name, args?, more?) => client.call('relay', { name, args }, {}, more);
    expect((await relay('double', { n: 2 })).text).toBe('got {"n":4}');
    expect((await relay('double')).text).toMatch(/^failed Invalid arguments for double/);
    expect([
      (await relay('secret')).text,
      (await relay('secret', {}, { headers: { 'x-role': 'admin' } })).text,
    ]).toEqual(['failed Forbidden resource', 'got secret']);
    expect([(await relay('hidden')).error.message, (await relay('scoped')).status]).toEqual([
      'Unknown tool: "hidden"',
      403,
    ]);
    expect((await relay('relay')).error.message).toContain('levels deep');
  });

  it("takes the tool's questions and progress to the client", async () => {
    const client = await connect(era, (await startApp({ providers: [Relay], mcp })).url, {
      headers,
      elicit: () => accept(),
    });
    const reports: string[] = [];
    expect(
      await client.text('relay', { name: 'ask' }, { onprogress: ({ message }) => reports.push(message) }),
    ).toBe('got accept');
    expect(reports).toContain('asking');
  });
});

describe('an extension', () => {
  it('wraps the run of a task too', async () => {
    const Redact = extension({
      onCall: async (_call, next) => JSON.parse(JSON.stringify(await next()).replace('private', '***')),
    });
    const { app } = await startApp({ providers: [Tools, Redact] });
    expect((await (await McpTestClient.connect(app, { tasks: true })).callTool('slow')).text).toBe('***');
  });

  it('has topics of its own, and is told when a listener leaves', async () => {
    let onClosed;
    const closed = new Promise((resolve) => (onClosed = resolve));
    const rooms = (subscription) => {
      if (subscription.key !== 'lobby') throw new McpException(McpErrorCode.InvalidParams, 'No such room');
      subscription.notify('notifications/example/room', { room: subscription.key });
      subscription.onClose(() => onClosed('closed'));
    };
    const { url } = await startApp({ providers: [extension({ topics: { rooms } })] });
    const stream = await stateless(url).stream('subscriptions/listen', {
      notifications: { rooms: ['lobby', 'vault'] },
    });
    expect([(await stream.next()).params.notifications, (await stream.next()).params.room]).toEqual([
      { rooms: ['lobby'] },
      'lobby',
    ]);
    await stream.close();
    expect(await closed).toBe('closed');
  });

  it('is started and stopped for each of its servers, and limited by serverId and era', async () => {
    const events: string[] = [];
    const lifecycle = {
      onStart: ({ id }) => void events.push(`start ${id}`),
      onStop: ({ id }) => void events.push(`stop ${id}`),
    };
    @Module({})
    class Empty {}
    const { origin, close } = await startApp({
      mcp: null,
      imports: [
        Empty,
        ...['a', 'b'].map((id) => McpModule.forRoot({ serverId: id, path: id, include: [Empty] })),
      ],
      providers: [extension(lifecycle, { id: 'com.example/b', serverId: 'b', era: 'session' })],
    });
    const declared = async (path) =>
      (await session(`${origin}/${path}`)).welcome.result.capabilities.extensions;
    expect([await declared('a'), await declared('b')]).toEqual([undefined, { 'com.example/b': {} }]);
    expect((await stateless(`${origin}/b`).request('server/discover')).raw).not.toContain('com.example');
    await close();
    expect(events).toEqual(['start b', 'stop b']);
  });

  it('stops the boot for each mistake', async () => {
    @McpExtension({ id: 'audit' })
    @Injectable({ scope: Scope.REQUEST })
    class Broken {
      @McpMethod('tools/call') taken() {}
      @McpMethod('example/poll', { isFollowUp: true }) @UseGuards(adminOnly) poll() {}
    }
    const message = await bootError({ providers: [Broken, extension({}, { serverId: 'other' })] });
    for (const problem of [
      'needs a prefix',
      'must be a singleton',
      '"tools/call" is taken',
      'its guards would be skipped',
      'no server has the serverId "other"',
    ])
      expect(message).toContain(problem);
    class Stray {
      @McpMethod('example/stray') stray() {}
    }
    const Strict = extension({ onDefinition: ({ name }) => name === 'greet' && JSON.parse('') });
    expect(await bootError({ providers: [Stray, Tools, Strict] })).toMatch(
      /needs @McpExtension[^]*Tools.greet: Unexpected end/,
    );
  });
});

describe.each(ERAS)('a hook in the %s era', (era) => {
  class Slow {
    @Tool() hang() {
      return new Promise(() => {});
    }
    @Tool({ outputSchema: { type: 'array' } }) list() {
      return [1];
    }
    @Tool() async nested() {
      return (await this.calls.callTool('list')).structuredContent;
    }
    constructor(@Inject(McpCalls) private readonly calls: McpCalls) {}
  }

  it('can answer for a call that never ends, and gets the same shape from McpCalls', async () => {
    const late = () => sleep(100).then(() => Promise.reject(new McpException(1, 'Too slow')));
    const { url } = await startApp({
      mcp: { shutdownTimeout: 0 },
      providers: [
        Slow,
        extension({
          onRequest: ({ params }, next) => (params.name === 'hang' ? Promise.race([next(), late()]) : next()),
        }),
      ],
      configure: signedIn,
    });
    const client = await onWire(era, url, ANN);
    expect((await client.call('hang')).error.message).toBe('Too slow');
    expect((await client.call('nested')).result.content[0].text).toBe('[1]');
  });
});

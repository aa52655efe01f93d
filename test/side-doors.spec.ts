import { describe, expect, it } from '@jest/globals';
import { Injectable, Module, UseGuards } from '@nestjs/common';
import {
  Complete,
  Elicitation,
  InjectMcpNotifier,
  InjectMcpRegistry,
  McpExecutionContext,
  McpModule,
  type McpNotifier,
  type McpRegistry,
  Prompt,
  PromptArg,
  Resource,
  ResourceTemplate,
  Tool,
} from 'nest-mcp-server';
import { bootError, SECRET, startApp } from './support/app.js';
import { accept, connect, ERAS } from './support/clients.js';
import { initialize, post, resume, session, stateless } from './support/wire.js';

const requestOf = (context) => context.switchToHttp().getRequest();
const adminOnly = { canActivate: (context) => requestOf(context).headers['x-role'] === 'admin' };
const ownerOnly = {
  canActivate: (context) =>
    McpExecutionContext.from(context).getArguments().user === requestOf(context).headers['x-user'],
};
const cookieLogin = {
  canActivate: (context) => !!(requestOf(context).user = { id: requestOf(context).headers.cookie }),
};
const ADMIN = { 'x-role': 'admin' };

class Vault {
  @Tool()
  @Tool({ name: 'suspended', mrtrMode: 'continuation' })
  @UseGuards(adminOnly, cookieLogin)
  async open(elicitation: Elicitation) {
    return (await elicitation.form({ key: 'ok', message: 'Sure?' })).action;
  }

  @Tool() @UseGuards(adminOnly) secretTool() {
    return 'secret';
  }

  @Tool() lobby() {
    return 'lobby';
  }

  @Prompt() @UseGuards(adminOnly) secretPrompt(
    @PromptArg('a') _a: string,
    @PromptArg('b', { enum: ['classified'] }) _b: string,
  ) {}

  @Complete({ prompt: 'secretPrompt', argument: 'a' }) suggest() {
    return ['classified'];
  }

  @Resource({ uri: 'vault://plans' }) @UseGuards(adminOnly) secretPlans() {
    return 'plans';
  }

  @ResourceTemplate({ uriTemplate: 'vault://users/{user}' }) @UseGuards(ownerOnly) secretFile() {
    return 'file';
  }
}

const completion = (name) => ({
  ref: { type: 'ref/prompt', name: 'secretPrompt' },
  argument: { name, value: '' },
});

describe("a definition's guards", () => {
  it.each(ERAS)('protect its completions in the %s era', async (era) => {
    const { url } = await startApp({ providers: [Vault] });
    for (const name of ['a', 'b']) {
      await expect((await connect(era, url)).complete(completion(name))).rejects.toThrow('Forbidden');
      expect(
        (await (await connect(era, url, { headers: ADMIN })).complete(completion(name))).completion.values,
      ).toEqual(['classified']);
    }
  });

  it('protect its subscriptions', async () => {
    const { url } = await startApp({ providers: [Vault] });
    const headers = { 'x-user': 'ann' };
    const uris = ['vault://plans', 'vault://users/ann', 'vault://users/bob'];
    const client = await session(url, { headers });
    expect(
      await Promise.all(
        uris.map(async (uri) => !(await client.request('resources/subscribe', { uri })).error),
      ),
    ).toEqual([false, true, false]);
    const stream = await stateless(url, { headers }).stream('subscriptions/listen', {
      notifications: { resourceSubscriptions: uris },
    });
    expect((await stream.next()).params.notifications.resourceSubscriptions).toEqual(['vault://users/ann']);
  });

  it.each(['open', 'suspended'])(
    'protect each round of %s, which belongs to the user that they identify',
    async (name) => {
      const client = stateless((await startApp({ providers: [Vault] })).url);
      const { result } = await client.call(name, {}, {}, { headers: { ...ADMIN, cookie: 'ann' } });
      const retryAs = (headers) =>
        client.call(
          name,
          {},
          { requestState: result.requestState, inputResponses: { ok: accept() } },
          { headers },
        );
      expect((await retryAs({ cookie: 'ann' })).text).toBe('Forbidden resource');
      expect((await retryAs({ ...ADMIN, cookie: 'bob' })).error.code).toBe(-32602);
      expect((await retryAs({ ...ADMIN, cookie: 'ann' })).text).toBe('accept');
    },
  );

  it('protect each element of a batch', async () => {
    const client = await session((await startApp({ providers: [Vault] })).url, { version: '2025-03-26' });
    const calls = ['lobby', 'secretTool'].map((name, id) => ({
      jsonrpc: '2.0',
      id,
      method: 'tools/call',
      params: { name },
    }));
    expect((await client.post(calls)).messages[0].map(({ result }) => result.content[0].text)).toEqual([
      'lobby',
      'Forbidden resource',
    ]);
  });
});

describe('filter', () => {
  it('makes a hidden definition look exactly like one that does not exist', async () => {
    class Public {
      @Tool() lobby() {}
    }
    const filter = async ({ name }, { request }) => name === 'lobby' || request.headers['x-role'] === 'admin';
    const [hiding, lacking] = [
      await startApp({ providers: [Vault], mcp: { filter, pageSize: 1 } }),
      await startApp({ providers: [Public], mcp: { filter, pageSize: 1 } }),
    ];
    const requests = [
      ...['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'].map((method) => [
        method,
        {},
      ]),
      ['tools/call', { name: 'secretTool', arguments: { bad: 1 } }],
      ['prompts/get', { name: 'secretPrompt' }],
      ['completion/complete', completion('b')],
      ['completion/complete', { ...completion('b'), ref: { type: 'ref/resource', uri: 'vault://plans' } }],
      ...['vault://plans', 'vault://users/ann', 'vault://users/%zz'].flatMap((uri) => [
        ['resources/read', { uri }],
        ['resources/subscribe', { uri }],
      ]),
    ];
    for (const open of [stateless, session]) {
      const clients = [await open(hiding.url), await open(lacking.url)];
      for (const [method, params] of requests) {
        const [hidden, absent] = await Promise.all(
          clients.map((client) => client.request(method, params, { id: 1 })),
        );
        expect([hidden.status, hidden.raw]).toEqual([absent.status, absent.raw]);
      }
    }
    expect((await stateless(hiding.url).request('tools/list')).result.cacheScope).toBe('private');
    expect((await stateless(hiding.url, { headers: ADMIN }).call('secretTool')).text).toBe('secret');
  });
});

describe('the principal', () => {
  const startWith = (mcp = {}) =>
    startApp({
      mcp,
      configure: (app) =>
        app.use(
          (request, _response, next) => (
            (request.user = JSON.parse(request.headers['x-user'] ?? 'null')),
            next()
          ),
        ),
    });
  const user = (value) => ({ 'x-user': JSON.stringify(value) });

  it.each([
    [{}, user({ id: 0 }), user({ id: 0, seen: 2 }), user({ id: 1 })],
    [{}, user({ sub: 'a' }), user({ sub: 'a' }), {}],
    [{}, user({ id: {}, userId: 'a' }), user({ userId: 'a' }), user({ id: {}, userId: 'b' })],
    [{}, { authorization: 'Basic a' }, { authorization: 'Basic a' }, { authorization: 'Basic b' }],
    [{}, {}, {}, user({ id: 1 })],
    [
      { principal: (request) => request.user.email },
      user({ id: 1, email: 'a' }),
      user({ id: 2, email: 'a' }),
      user({ id: 1, email: 'b' }),
    ],
  ])('owns a session: case %#', async (mcp, owner, same, other) => {
    const { url } = await startWith(mcp);
    const { sessionId } = await session(url, { headers: owner });
    const stranger = resume(url, sessionId, other);
    expect([
      (await stranger.request('ping')).status,
      (await stranger.listen()).response.status,
      (await stranger.end()).status,
    ]).toEqual([404, 404, 404]);
    expect((await resume(url, sessionId, same).request('ping')).status).toBe(200);
  });

  it('is never shared by users that nothing identifies', async () => {
    const reply = await post((await startWith()).url, initialize(), { headers: user({ email: 'a' }) });
    expect([reply.error.message, reply.headers.get('mcp-session-id')]).toEqual([
      expect.stringContaining('the principal option'),
      null,
    ]);
  });
});

describe('several servers', () => {
  @Module({ providers: [Vault] })
  class VaultModule {}

  @Injectable()
  class Shop {
    constructor(
      @InjectMcpRegistry('shop') readonly registry: McpRegistry,
      @InjectMcpNotifier('vault') readonly notifier: McpNotifier,
    ) {
      registry.addTool({ name: 'added' }, () => 'added');
    }

    @Tool() open() {
      return 'shop';
    }
  }
  @Module({ providers: [Shop] })
  class ShopModule {}

  const auth = {
    resource: 'https://example.com/vault',
    authorizationServers: ['https://example.com'],
    verifier: (token) => (token === 'good' ? { subject: 'a', scopes: [] } : undefined),
  };
  const vault = (more = {}) =>
    McpModule.forRoot({
      serverId: 'vault',
      path: 'vault',
      include: [VaultModule],
      auth,
      requestStateSecret: SECRET,
      ...more,
    });
  const shop = () =>
    McpModule.forRootAsync({
      serverId: 'shop',
      path: 'shop',
      include: [ShopModule],
      useFactory: () => ({ serverName: 'shop' }),
    });

  it('each have their own definitions, sessions and auth', async () => {
    const { origin, app } = await startApp({
      mcp: null,
      imports: [vault(), shop(), VaultModule, ShopModule],
    });
    const headers = { authorization: 'Bearer good', ...ADMIN };
    const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);
    expect(await names(await connect('stateless', `${origin}/shop`))).toEqual(['added', 'open']);
    expect(await names(await connect('session', `${origin}/vault`, { headers }))).toEqual([
      'lobby',
      'open',
      'secretTool',
      'suspended',
    ]);
    expect((await stateless(`${origin}/vault`).call('lobby')).status).toBe(401);
    expect((await fetch(`${origin}/.well-known/oauth-protected-resource/vault`)).status).toBe(200);

    const client = await session(`${origin}/vault`, { headers });
    expect((await resume(`${origin}/shop`, client.sessionId, headers).request('ping')).status).toBe(404);
    await client.request('resources/subscribe', { uri: 'vault://plans' });
    const stream = await client.listen();
    await app.get(Shop).notifier.resourceUpdated('vault://plans');
    expect((await stream.next()).params.uri).toBe('vault://plans');
  });

  it.each([
    [{ include: undefined }, 'each must give serverId and include'],
    [{ path: '/shop/' }, 'is used twice'],
    [{ include: [class Stray {}] }, 'include names Stray'],
  ])('stop the boot for %j', async (more, message) => {
    expect(await bootError({ mcp: null, imports: [vault(more), shop(), VaultModule, ShopModule] })).toContain(
      message,
    );
  });
});

import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Req } from '@nestjs/common';
import { Resource, Tool } from 'nest-mcp-server';
import { ADAPTERS } from './support/adapters.js';
import { bootError, startApp } from './support/app.js';
import { ERAS } from './support/clients.js';
import { onWire, resume, session, stateless } from './support/wire.js';

class Tools {
  @Tool({ public: true }) open() {
    return 'open';
  }
  @Tool() closed() {
    return 'closed';
  }
  @Tool({ scopes: ['read'] }) read() {
    return 'read';
  }
  @Resource({ uri: 'x://secret' }) secret() {
    return 'secret';
  }
}

/** A token is its scopes, with commas between. */
const start = (auth = {}, { mcp, ...rest }: any = {}) =>
  startApp({
    providers: [Tools],
    mcp: {
      auth: {
        resource: 'https://a.example/mcp',
        authorizationServers: ['https://a.example'],
        verifier: (token) => (token === 'bad' ? undefined : { subject: 'ann', scopes: token.split(',') }),
        ...auth,
      },
      ...mcp,
    },
    ...rest,
  });
const token = (scopes) => ({ headers: { authorization: `Bearer ${scopes}` } });
const names = async (client) => (await client.request('tools/list')).result.tools.map(({ name }) => name);

describe.each(ERAS)('for a %s client', (era) => {
  it('optional lets a stranger use what is public, and challenges for the rest', async () => {
    const { url } = await start({ optional: true });
    const client = await onWire(era, url);
    const { tools } = (await client.request('tools/list')).result;
    expect(Object.fromEntries(tools.map(({ name, securitySchemes }) => [name, securitySchemes]))).toEqual({
      open: [{ type: 'noauth' }, { type: 'oauth2', scopes: [] }],
      closed: [{ type: 'oauth2', scopes: [] }],
      read: [{ type: 'oauth2', scopes: ['read'] }],
    });
    expect((await client.call('open')).text).toBe('open');
    const refused = await client.call('read');
    expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([
      401,
      expect.stringContaining('scope="read"'),
    ]);
    expect(await client.call('closed', {}, { _meta: { 'openai/locale': 'en' } })).toMatchObject({
      status: 200,
      result: {
        isError: true,
        _meta: { 'mcp/www_authenticate': [expect.stringContaining('resource_metadata=')] },
      },
    });
    expect((await client.request('resources/read', { uri: 'x://secret' })).status).toBe(401);
    expect((await client.call('open', {}, {}, token('bad'))).status).toBe(401);
    expect((await client.call('closed', {}, {}, token('any'))).text).toBe('closed');
  });

  it('hideUnauthorized unlists what the token cannot use, and scopes include others', async () => {
    const { url } = await start(
      { impliedScopes: { admin: ['write'], write: ['read'] } },
      { mcp: { hideUnauthorized: true } },
    );
    const [guest, admin] = [await onWire(era, url, token('any')), await onWire(era, url, token('admin'))];
    expect([await names(guest), await names(admin)]).toEqual([
      ['closed', 'open'],
      ['closed', 'open', 'read'],
    ]);
    expect([(await guest.call('read')).status, (await admin.call('read')).text]).toEqual([403, 'read']);
  });

  it('hideUnauthorized shows a stranger only what is public', async () => {
    const { url } = await start({ optional: true }, { mcp: { hideUnauthorized: true } });
    const [stranger, guest] = [await onWire(era, url), await onWire(era, url, token('any'))];
    expect([await names(stranger), await names(guest)]).toEqual([['open'], ['closed', 'open']]);
  });

  it('scopesOf reads what a guard has found', async () => {
    const { url } = await startApp({
      providers: [Tools],
      mcp: { scopesOf: ({ user }) => user.scopes, hideUnauthorized: true },
      configure: (app) =>
        app.useGlobalGuards({
          canActivate(context) {
            const request = context.switchToHttp().getRequest();
            return Boolean((request.user = { id: 'ann', scopes: [request.headers.authorization.slice(7)] }));
          },
        }),
    });
    const [guest, reader] = [await onWire(era, url, token('reading')), await onWire(era, url, token('read'))];
    expect([(await guest.call('read')).status, (await reader.call('read')).text]).toEqual([403, 'read']);
    expect(await names(guest)).not.toContain('read');
  });
});

it("keeps a user's session from a stranger", async () => {
  const { url } = await start({ optional: true });
  const { sessionId } = await session(url, token('any'));
  expect((await resume(url, sessionId).call('open')).status).toBe(404);
});

it('asks for scopes with their prefix, and checks them without', async () => {
  const { url, origin } = await start({ scopePrefix: 'api://app/', requiredScopes: ['mcp'] });
  expect(
    (await (await fetch(`${origin}/.well-known/oauth-protected-resource`)).json()).scopes_supported,
  ).toEqual(['api://app/mcp']);
  expect((await stateless(url, token('mcp')).call('read')).headers.get('www-authenticate')).toContain(
    'scope="api://app/mcp api://app/read"',
  );
  expect((await stateless(url, token('mcp,read')).call('read')).text).toBe('read');
});

it.each(ADAPTERS)('credentials replace the token before any middleware, on %s', async (_name, adapter) => {
  @Controller()
  class Echo {
    @Tool() @Get('echo') echo(@Req() request) {
      return request.headers;
    }
  }
  const seen: unknown[] = [];
  const { url } = await start(
    { credentials: ({ subject }) => ({ 'X-User': subject }) },
    {
      adapter,
      controllers: [Echo],
      configure: (app) =>
        app.use(({ headers, rawHeaders }, _response, next) => (seen.push(headers, rawHeaders), next())),
    },
  );
  const { text } = await stateless(url, { headers: { ...token('the-token').headers, 'x-user': 'eve' } }).call(
    'echo',
  );
  expect(JSON.parse(text)['x-user']).toBe('ann');
  expect(seen.length).toBeGreaterThan(1);
  expect(JSON.stringify([seen, text])).not.toMatch(/the-token|"eve"/);
});

it('stops the boot for scopes that no caller could have', async () => {
  expect(await bootError({ providers: [Tools] })).toContain('or scopesOf');
});

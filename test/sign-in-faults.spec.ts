import { describe, expect, it, jest } from '@jest/globals';
import { afterThisTest } from './support/app.js';
import { Person } from './support/person.js';
import { CALLBACK, startSignInApp } from './support/sign-in-app.js';

async function start(options?, metadata?) {
  const app = await startSignInApp(options);
  const client = await app.register(metadata);
  const open = (params?, person = new Person('ann')) =>
    person.visit(app.authorizeUrl(client.client_id, params));
  const decide = (params?, decision?) =>
    new Person('ann').decide(app.authorizeUrl(client.client_id, params), decision);
  return { ...app, ...client, open, decide };
}

const HOSTED = 'https://host.example/back';

describe('what real clients send', () => {
  it.each([
    ['no scope', {}],
    ['unknown scopes', { scope: 'openid claudeai offline_access' }],
    ['no resource', { resource: undefined }],
    ['another loopback port', { redirect_uri: 'http://127.0.0.1:2/callback' }],
    [
      "OpenID Connect's parameters",
      { scope: 'openid mcp', nonce: 'n', max_age: '0', prompt: 'select_account' },
    ],
  ])('gets a token and a refresh token with %s', async (_name, params: any) => {
    const { client_id, decide, redeem, me, refresh } = await start();
    const tokens = await redeem(client_id, await decide(params), params.redirect_uri && params);
    expect([
      tokens.scope,
      await me(tokens),
      await me(await refresh({ client_id, ...tokens }, { scope: params.scope ?? '' })),
    ]).toEqual(['mcp', 'ann', 'ann']);
  });

  it('registers from a browser, with fields that are empty or of no use', async () => {
    const { url, status } = await start(
      {},
      { client_uri: '', contacts: null, logo_uri: 'data:,', software_id: null },
    );
    const preflight = await fetch(`${url}/oauth/register`, {
      method: 'OPTIONS',
      headers: { origin: 'https://host.example', 'access-control-request-method': 'POST' },
    });
    expect([status, preflight.status, preflight.headers.get('access-control-allow-origin')]).toEqual([
      201,
      204,
      '*',
    ]);
  });

  it('takes the resource with a slash or a query, and no other', async () => {
    const { url, signIn, me, open, refresh } = await start();
    expect(await me(await refresh(await signIn(), { resource: `${url}/` }))).toBe('ann');
    for (const resource of [`${url}/`, `${url}?toolsets=a`])
      expect(await me(await signIn('ann', { resource }))).toBe('ann');
    expect((await open({ resource: 'https://other.example/mcp' })).url.searchParams.get('error')).toBe(
      'invalid_target',
    );
  });

  it.each([
    HOSTED,
    'https://localhost:8443/back',
    'cursor://anysphere.cursor-mcp/oauth/callback',
    'http://localhost:6274/oauth/callback',
  ])('returns to %s', async (redirect_uri) => {
    const { decide, origin } = await start({}, { redirect_uris: [redirect_uri] });
    const { href, searchParams } = await decide({ redirect_uri });
    expect([href.split('?')[0], searchParams.has('code'), searchParams.get('iss')]).toEqual([
      redirect_uri,
      true,
      origin,
    ]);
  });
});

describe('PKCE', () => {
  it.each(['none', 'client_secret_post'])(
    'is needed, with S256, by a client that authenticates by %s',
    async (method) => {
      const { open, decide, redeem, client_id, client_secret } = await start(
        {},
        { token_endpoint_auth_method: method },
      );
      for (const params of [
        { code_challenge: undefined, code_challenge_method: undefined },
        { code_challenge_method: 'plain' },
      ])
        expect((await open(params)).url.searchParams.get('error')).toBe('invalid_request');
      for (const code_verifier of ['', 'x'.repeat(43)])
        expect(
          (
            await redeem(client_id, await decide(), {
              code_verifier,
              ...(client_secret && { client_secret }),
            })
          ).error,
        ).toBe('invalid_grant');
    },
  );
});

describe('a redirect', () => {
  it.each(['javascript:alert(1)', 'data:text/html,a', 'http://host.example/back', 'file:///a'])(
    'to %s cannot be registered',
    async (uri) => {
      expect((await start({}, { redirect_uris: [uri] })).error).toBe('invalid_redirect_uri');
    },
  );

  it('is checked before any page, and Deny goes only to the registered one', async () => {
    const { open, decide } = await start();
    const page = await open({ redirect_uri: HOSTED });
    expect([page.status, page.html]).toEqual([400, expect.stringContaining('connect again')]);
    const denied = await decide({}, 'deny');
    expect([
      denied.href.split('?')[0],
      denied.searchParams.get('error'),
      denied.searchParams.has('code'),
    ]).toEqual([CALLBACK, 'access_denied', false]);
  });

  it('is not followed for an error that no person has seen', async () => {
    const { open } = await start({}, { redirect_uris: [HOSTED] });
    for (const params of [{ prompt: 'none' }, { response_type: 'token' }, { code_challenge_method: 'plain' }])
      expect((await open({ redirect_uri: HOSTED, ...params })).status).toBe(400);
  });
});

describe('consent', () => {
  it('is asked each time, on a page that cannot be framed and keeps a name as text', async () => {
    const { open, authorizeUrl, client_id } = await start({}, { client_name: '<img src=x onerror=a()>"' });
    const person = new Person('ann');
    await person.decide(authorizeUrl(client_id));
    const { html, headers } = await open({ scope: 'cars:write' }, person);
    expect(html).toMatch(/&#60;img src=x.*Book and cancel cars.*127\.0\.0\.1:1 .*Deny.*Allow/s);
    expect(html).not.toMatch(/<img|<script/);
    expect(headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
  });

  it('needs the token of its own page, and the browser that began it', async () => {
    const { open } = await start();
    const [ann, eve] = [new Person('ann'), new Person('eve')];
    const [page, evesPage] = [await open({}, ann), await open({}, eve)];
    const token = /name="token" value="([^"]*)"/.exec(evesPage.html)![1];
    for (const forged of ['', token])
      expect((await ann.submit(page, { decision: 'allow', token: forged })).status).toBe(403);
    expect((await new Person('ann').visit(evesPage.url)).html).toContain('another browser');
    expect((await new Person('ann').submit(evesPage, { decision: 'allow' })).html).toContain(
      'another browser',
    );
  });

  it('is for whoever is signed in to the app now', async () => {
    const { authorizeUrl, client_id, redeem, me } = await start();
    const person = new Person('ann');
    await person.decide(authorizeUrl(client_id));
    person.cookies.set('user', 'user=bob');
    expect(await me(await redeem(client_id, await person.decide(authorizeUrl(client_id))))).toBe('bob');
  });

  it('calls the user by name, as text', async () => {
    const { open } = await start({ oauth: { userName: async (subject) => `<${subject}@example.com>` } });
    expect((await open()).html).toContain('signed in as <strong>&#60;ann@example.com&#62;</strong>');
  });

  it('can have a page of the app', async () => {
    const { open, decide } = await start({
      oauth: { consentPage: ({ clientName, form }) => `<h1>Ours: ${clientName}</h1>${form}` },
    });
    expect((await open()).html).toContain('Ours: Test host');
    expect((await decide()).searchParams.has('code')).toBe(true);
  });

  it('shows no fault of the login to the browser', async () => {
    const { open, logged } = await start({
      oauth: { login: { url: '/api/login', authenticate: () => Promise.reject(new Error('db password')) } },
    });
    const { status, html } = await open();
    expect([status, html.includes('db password'), logged('error').includes('db password')]).toEqual([
      500,
      false,
      true,
    ]);
  });
});

describe('a second use', () => {
  it('of a code ends what the first gave, as does that of a refresh token after a minute', async () => {
    const { client_id, decide, redeem, refresh, signIn, me } = await start();
    const callback = await decide();
    const first = await redeem(client_id, callback);
    expect([(await redeem(client_id, callback)).error, await me(first)]).toEqual(['invalid_grant', 401]);
    const tokens = await signIn();
    const [renewed, twin] = await Promise.all([refresh(tokens), refresh(tokens)]);
    expect([await me(renewed), await me(twin), await me(await refresh(tokens))]).toEqual([
      'ann',
      'ann',
      'ann',
    ]);
    const later = Date.now() + 61_000;
    const clock = jest.spyOn(Date, 'now').mockReturnValue(later);
    afterThisTest(() => clock.mockRestore());
    expect([(await refresh(tokens)).error, await me(renewed)]).toEqual(['invalid_grant', 401]);
  });
});

describe('a metadata document', () => {
  it('is not fetched from an address or a local name', async () => {
    const fetched: string[] = [];
    const fetch = async (url) => (fetched.push(url), new Response('', { status: 404 }));
    const { authorizeUrl } = await start({ oauth: { fetch } });
    const hosts = [
      '127.0.0.1',
      '[::1]',
      '[::ffff:7f00:1]',
      '[64:ff9b::7f00:1]',
      '[2002:7f00:1::]',
      '2130706433',
      'localhost',
      'a.localhost.',
      'host.example',
    ];
    for (const host of hosts)
      expect((await new Person('ann').visit(authorizeUrl(`https://${host}/client.json`))).status).toBe(400);
    expect([...new Set(fetched)]).toEqual(['https://host.example/client.json']);
  });

  // Jest hides Node's dispatcher from the library, which then behaves as it does behind NODE_USE_ENV_PROXY.
  it('is not fetched where a name could lead to a private address', async () => {
    const { authorizeUrl, logged } = await start();
    const [fetched, realFetch] = [[] as string[], fetch];
    const spy = jest.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
      if (!String(url).startsWith('https://host.example')) return realFetch(url, init);
      return (fetched.push(String(url)), new Response('', { status: 404 }));
    });
    const visit = new Person('ann').visit(authorizeUrl('https://host.example/client.json'));
    const { status } = await visit.finally(() => spy.mockRestore());
    expect([status, fetched]).toEqual([400, []]);
    expect(logged('error')).toContain('Give McpOAuthModule a fetch');
  });
});

describe('strangers', () => {
  it('cannot store a large registration, or push out an allowed client with many', async () => {
    const { register, signIn, refresh, open, client_id, authorizeUrl } = await start();
    expect((await register({ client_name: 'x'.repeat(9000) })).error_description).toContain('limit of 8192');
    const tokens = await signIn();
    expect((await open()).status).toBe(200);
    for (let round = 0; round < 101; round++) await Promise.all(Array.from({ length: 50 }, () => register()));
    expect([
      (await new Person('ann').visit(authorizeUrl(client_id))).status,
      (await refresh(tokens)).status,
    ]).toEqual([400, 200]);
  }, 90_000);
});

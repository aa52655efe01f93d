import { createServer, request as forward } from 'node:http';
import { describe, expect, it } from '@jest/globals';
import { McpOAuthModule } from 'nest-mcp-server/oauth';
import { ADAPTERS } from './support/adapters.js';
import { afterThisTest, bootError, SECRET } from './support/app.js';
import { CLIENTS } from './support/clients.js';
import { Person } from './support/person.js';
import { freePort } from './support/ports.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { CALLBACK, jwt, oauthClient, officialHost, startSignInApp } from './support/sign-in-app.js';

const DOCUMENT = 'https://host.example/client.json';
const serveDocument = async () =>
  Response.json({
    client_id: DOCUMENT,
    client_name: 'Host',
    redirect_uris: ['http://127.0.0.1/callback'],
    token_endpoint_auth_method: 'none',
  });

describe.each(ADAPTERS)('on %s, behind passport, a prefix and helmet', (_name, adapter) => {
  it.each(
    CLIENTS.flatMap((kind) => [
      [kind, 'registration'],
      [kind, DOCUMENT],
    ]),
  )('the %s client signs in by %s, refreshes, steps up and is revoked', async (kind, way) => {
    const { url, oauth, logs, me } = await startSignInApp({ adapter, oauth: { fetch: serveDocument } });
    const host = officialHost(
      url,
      (start) => new Person('ann').decide(start),
      way === DOCUMENT ? way : undefined,
    );
    const client = await host.signIn(kind);
    expect(await client.text('me')).toBe('ann');
    expect(host.saved.clientInformation.client_id === DOCUMENT).toBe(way === DOCUMENT);

    const first = host.saved.tokens;
    host.saved.tokens = { ...first, access_token: 'expired' };
    expect(await client.text('me')).toBe('ann');
    expect(host.saved.tokens.refresh_token).not.toBe(first.refresh_token);

    // SDK 1.x tries a refresh first, and gives up when that brings no new scope.
    if (kind === 'sdk 1.x') delete host.saved.tokens.refresh_token;
    await expect(client.call('book')).rejects.toThrow(/Unauthorized/);
    await host.finish();
    expect(await client.text('book')).toBe('booked for ann');

    const grants = await oauth.listGrants('ann');
    expect(grants.map(({ scopes }) => scopes.join())).toEqual(['cars:write,mcp']);
    await oauth.revokeGrant(grants[0].id);
    expect(await me(first)).toBe(401);
    await expect(client.call('me')).rejects.toThrow(/Unauthorized/);
    expect(JSON.stringify(logs)).not.toContain(first.access_token);
  });

  it('sends a stranger to the login, and a single-page app completes it', async () => {
    const { origin, register, authorizeUrl, redeem, me } = await startSignInApp({
      adapter,
      oauth: { login: { url: '/api/login' } },
    });
    const { client_id } = await register();
    const person = new Person();
    const login = await person.visit(authorizeUrl(client_id));
    expect(login.html).toBe('login page');
    const complete = (returnTo) =>
      fetch(`${origin}/api/complete`, {
        method: 'POST',
        headers: { authorization: `Bearer ${jwt.sign({ sub: 'bob' })}`, 'content-type': 'application/json' },
        body: JSON.stringify({ returnTo }),
      });
    for (const wrong of ['https://other.example/api/mcp/oauth/interaction/a', '/api/me', undefined])
      expect((await complete(wrong)).status).toBe(400);
    const { url } = await (await complete(login.url.searchParams.get('returnTo'))).json();
    expect((await new Person().visit(url)).html).toContain('another browser');
    expect(await me(await redeem(client_id, await person.decide(url)))).toBe('bob');
  });

  it('names its public address behind a proxy, whatever the headers say', async () => {
    const origin = 'https://api.example.com';
    const { direct, logged } = await startSignInApp({ adapter, origin });
    const headers = { 'x-forwarded-host': 'other.example', 'x-forwarded-proto': 'http' };
    const metadata = await (
      await fetch(`${direct}/.well-known/oauth-authorization-server`, { headers })
    ).json();
    expect(metadata).toMatchObject({
      issuer: origin,
      token_endpoint: `${origin}/api/mcp/oauth/token`,
      code_challenge_methods_supported: ['S256'],
      client_id_metadata_document_supported: true,
      scopes_supported: ['mcp', 'cars:write'],
    });
    const client = oauthClient(`${direct}/api/mcp`);
    const begun = await fetch(
      client.authorizeUrl((await client.register()).client_id, { resource: `${origin}/api/mcp` }),
      { redirect: 'manual' },
    );
    expect(begun.headers.getSetCookie()[0]).toMatch(/secure/i);
    expect(logged('warn')).toContain('a restart signs every user out');
  });
});

describe('a grant', () => {
  it("opens the endpoint and no other route, as the app's own token opens no endpoint", async () => {
    const { origin, signIn, me } = await startSignInApp();
    const { access_token, refresh_token } = await signIn();
    expect(
      (await fetch(`${origin}/api/me`, { headers: { authorization: `Bearer ${access_token}` } })).status,
    ).toBe(401);
    for (const other of [jwt.sign({ sub: 'ann' }), refresh_token])
      expect(await me({ access_token: other })).toBe(401);
  });

  it('is ended by its user or its client, with its streams, and by nobody else', async () => {
    const { oauth, signIn, me, form, refresh, withToken } = await startSignInApp();
    const [ann, bob] = [await signIn('ann'), await signIn('bob')];
    const [grant] = await oauth.listGrants('ann');
    expect(grant).toMatchObject({ clientName: 'Test host', clientId: ann.client_id });
    await oauth.revokeGrant(grant.id, 'bob');
    await form('revoke', { client_id: bob.client_id, token: ann.refresh_token });
    expect(await me(ann)).toBe('ann');

    const stream = await withToken(ann).stream('subscriptions/listen', { notifications: {} });
    await stream.next();
    await oauth.revokeGrant(grant.id, 'ann');
    while (await stream.next());
    await form('revoke', { client_id: bob.client_id, token: bob.refresh_token });
    expect([await me(ann), await me(bob), (await refresh(ann)).error]).toEqual([401, 401, 'invalid_grant']);
    expect([await oauth.listGrants('ann'), await oauth.listGrants('bob')]).toEqual([[], []]);
  });

  it('stops working for a user whom the app no longer knows', async () => {
    let headers: any = {};
    const { signIn, me, refresh } = await startSignInApp({ oauth: { credentials: () => headers } });
    const tokens = await signIn();
    headers = undefined;
    expect([await me(tokens), (await refresh(tokens)).error]).toEqual([401, 'invalid_grant']);
  });
});

describe('the boot', () => {
  const good = { resource: 'https://a.example/mcp', secret: SECRET, login: { url: '/login' } };
  it.each([
    [{ resource: 'http://a.example/mcp' }, 'an https URL'],
    [{ secret: 'short' }, 'openssl rand'],
    [{ secret: undefined }, 'is its environment variable loaded'],
    [{ login: undefined }, 'either login or upstream'],
    [{ consent: false }, 'consent: is not an option'],
  ])('stops for %j', async (change, fix) => {
    expect(await bootError({ imports: [McpOAuthModule.forRoot({ ...good, ...change })] })).toContain(fix);
  });

  it('stops for a scope that nobody could allow', async () => {
    await expect(startSignInApp({ oauth: { scopes: {} } })).rejects.toThrow('no user could allow cars:write');
  });
});

describeWithRedis('on Redis', () => {
  const redis = useRedis();

  async function startCluster() {
    const [port, prefix] = [await freePort(), redis.newPrefix()];
    const origin = `http://127.0.0.1:${port}`;
    const instances: any[] = [];
    let turn = 0;
    const proxy = createServer((request, response) => {
      const { method, headers } = request;
      const target = instances[turn++ % instances.length].direct + request.url;
      request.pipe(
        forward(target, { method, headers, agent: false }, (reply) =>
          reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
        ),
      );
    }).listen(port, '127.0.0.1');
    afterThisTest(() => proxy.close().closeAllConnections());
    async function restart(secret: any = SECRET) {
      for (const { close } of instances.splice(0)) await close();
      for (const [, adapter] of ADAPTERS)
        instances.push(
          await startSignInApp({
            origin,
            adapter,
            oauth: { secret },
            mcp: { store: redis.store(prefix), requestStateSecret: SECRET },
          }),
        );
    }
    await restart();
    return { ...oauthClient(`${origin}/api/mcp`), instances, restart, prefix };
  }

  it('serves each step from another instance, through a restart and a new secret, until it is revoked', async () => {
    const { signIn, me, refresh, restart, instances } = await startCluster();
    let tokens = await signIn();
    const next = `new ${SECRET}`;
    for (const secret of [SECRET, [next, SECRET], next]) {
      await restart(secret);
      expect(await me(tokens)).toBe('ann');
      tokens = { ...tokens, ...(await refresh(tokens)) };
      expect(tokens.status).toBe(200);
    }
    await instances[0].oauth.revokeGrant((await instances[1].oauth.listGrants('ann'))[0].id);
    expect([await me(tokens), await me(tokens), await me(tokens)]).toEqual([401, 401, 401]);
  });

  it('redeems a code once, keeps nothing in clear, and lets every key expire', async () => {
    const { register, authorizeUrl, redeem, signIn, prefix } = await startCluster();
    const { client_id, client_secret } = await register({ token_endpoint_auth_method: 'client_secret_post' });
    const callback = await new Person('ann').decide(authorizeUrl(client_id));
    const answers = await Promise.all([1, 2, 3].map(() => redeem(client_id, callback, { client_secret })));
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(1);

    const { access_token, refresh_token } = await signIn();
    const client = redis.client();
    const keys = await client.keys(`${prefix}*oauth*`);
    const values = await Promise.all(
      keys.map(async (key) =>
        ({
          hash: () => client.hvals(key),
          zset: () => client.zrange(key, 0, -1),
          string: () => client.get(key),
        })[await client.type(key)](),
      ),
    );
    expect(keys.length).toBeGreaterThan(8);
    for (const secret of [
      access_token,
      refresh_token,
      client_secret,
      callback.searchParams.get('code'),
      CALLBACK,
    ])
      expect(JSON.stringify([keys, values])).not.toContain(secret);
    expect(await Promise.all(keys.map((key) => client.pttl(key)))).not.toContain(-1);
  });
});

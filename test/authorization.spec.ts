import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { SetMetadata, UnauthorizedException } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { generateKeyPair, UnsecuredJWT } from 'jose';
import { McpConnection, Tool } from 'nest-mcp-server';
import { JwtVerifier } from 'nest-mcp-server/jwt';
import { ADAPTERS } from './support/adapters.js';
import { startApp } from './support/app.js';
import { Browser, startAuthorizationServer } from './support/authorization-server.js';
import { connect, ERAS } from './support/clients.js';
import { freePort } from './support/ports.js';
import { initialize, post, read, resume, send, session, stateless } from './support/wire.js';

const Public = () => SetMetadata('public', true);

class Tools {
  @Tool() @Public() me({ auth, request }: McpConnection) {
    return `${auth.subject} ${request.auth === auth}`;
  }

  @Tool({ scopes: ['cars:write'] }) write() {
    return 'written';
  }

  @Tool() unmarked() {
    return 'in';
  }
}

// The authorization server warns that it is set up for development.
jest.spyOn(console, 'warn').mockImplementation(() => {});

let authority: Awaited<ReturnType<typeof startAuthorizationServer>>;
beforeAll(async () => void (authority = await startAuthorizationServer()));
afterAll(() => authority.close());

async function start({
  mcp,
  verifier = new JwtVerifier({ issuer: authority.issuer, clockTolerance: 0 }),
  configure,
  ...rest
}: any = {}) {
  const port = await freePort();
  const resource = `http://127.0.0.1:${port}/api/mcp`;
  const auth = { resource, authorizationServers: [authority.issuer], verifier, requiredScopes: ['mcp'] };
  const started = await startApp({
    providers: [Tools],
    mcp: { auth, ...mcp },
    port,
    configure: (app) => (app.setGlobalPrefix('api'), configure?.(app)),
    ...rest,
  });
  const bearer = async (claims = {}, key?) => ({
    authorization: `Bearer ${await authority.sign({ aud: resource, ...claims }, key)}`,
  });
  return {
    ...started,
    url: resource,
    bearer,
    metadataUrl: `${started.origin}/.well-known/oauth-protected-resource/api/mcp`,
  };
}

describe.each(ERAS)('the official %s client', (era) => {
  it('completes the OAuth flow, and steps up for a scope', async () => {
    const { url } = await start();
    const authProvider = new Browser();
    const finishFlow = () =>
      new StreamableHTTPClientTransport(new URL(url), { authProvider } as any).finishAuth(
        authProvider.callback,
      );
    await expect(connect(era, url, { authProvider })).rejects.toThrow(/Unauthorized/);
    await finishFlow();
    const client = await connect(era, url, { authProvider });
    expect(await client.text('me')).toBe('ann true');
    await expect(client.call('write')).rejects.toThrow(/Unauthorized/);
    await finishFlow();
    expect(await client.text('write')).toBe('written');
  });
});

describe.each(ADAPTERS)('a resource server on %s', (_name, adapter) => {
  const refuseAll = {
    canActivate(context) {
      if (new Reflector().get('public', context.getHandler())) return true;
      throw new UnauthorizedException();
    },
  };
  const guarded = { adapter, configure: (app) => app.useGlobalGuards(refuseAll) };

  it('serves its metadata at the root, outside prefix and guards', async () => {
    const { url, origin, metadataUrl } = await start(guarded);
    for (const address of [metadataUrl, `${origin}/.well-known/oauth-protected-resource`]) {
      const response = await fetch(address, { headers: { origin: 'https://any.example' } });
      expect(response.headers.get('access-control-allow-origin')).toBe('*');
      expect(await response.json()).toMatchObject({
        resource: url,
        authorization_servers: [authority.issuer],
        scopes_supported: ['mcp'],
      });
    }
  });

  it('puts the challenge on every 401, and opens no method with the endpoint', async () => {
    const closed = await start(guarded);
    const challengeOf = ({ status, headers }) => [status, headers.get('www-authenticate')];
    const invalid = ({ metadataUrl }) => [
      401,
      `Bearer error="invalid_token", scope="mcp", resource_metadata="${metadataUrl}"`,
    ];
    for (const method of ['POST', 'GET', 'DELETE']) {
      expect(challengeOf(await send(closed.url, undefined, { method }))).toEqual([
        401,
        `Bearer scope="mcp", resource_metadata="${closed.metadataUrl}"`,
      ]);
    }
    expect(challengeOf(await stateless(closed.url, { headers: await closed.bearer() }).call('me'))).toEqual(
      invalid(closed),
    );
    expect(
      (await send(closed.url, undefined, { method: 'OPTIONS', headers: { origin: 'http://localhost' } }))
        .status,
    ).toBe(204);

    const opened = await start({ ...guarded, mcp: { endpointDecorators: [Public()] } });
    const client = stateless(opened.url, { headers: await opened.bearer() });
    expect(challengeOf(await client.call('me'))).toEqual([200, null]);
    expect(challengeOf(await client.call('unmarked'))).toEqual(invalid(opened));
    expect((await stateless(opened.url).call('me')).status).toBe(401);
    for (const path of ['/API/MCP', '/api/m%63p', '/api/mcp/'])
      expect([401, 404]).toContain((await stateless(opened.origin + path).request('tools/list')).status);
  });
});

describe('JwtVerifier', () => {
  it('refuses a token of another issuer, audience or key, or without a future expiry', async () => {
    const { url, bearer } = await start();
    const unsigned = new UnsecuredJWT({
      iss: authority.issuer,
      aud: url,
      scope: 'mcp',
      exp: 2 ** 32,
    }).encode();
    const refused = [
      await bearer({ iss: 'https://other.example' }),
      await bearer({ aud: 'https://other.example/mcp' }),
      await bearer({ aud: undefined }),
      await bearer({ exp: Math.floor(Date.now() / 1000) - 1 }),
      await bearer({ exp: undefined }),
      await bearer({}, (await generateKeyPair('RS256')).privateKey),
      ...[`Bearer ${unsigned}`, 'Bearer nonsense', 'Bearer', 'Basic YTpi'].map((authorization) => ({
        authorization,
      })),
    ];
    for (const headers of refused) expect((await post(url, initialize(), { headers })).status).toBe(401);
    const { authorization } = await bearer({ scope: undefined, scp: ['mcp'] });
    expect(
      (
        await post(url, initialize(), {
          headers: { authorization: authorization.replace('Bearer', 'bearer') },
        })
      ).status,
    ).toBe(200);
  });

  it('remembers a token for its own resource only', async () => {
    const verifier = new JwtVerifier({ issuer: authority.issuer });
    const [one, other] = [await start({ verifier }), await start({ verifier })];
    const headers = await one.bearer();
    expect([
      (await post(one.url, initialize(), { headers })).status,
      (await post(other.url, initialize(), { headers })).status,
    ]).toEqual([200, 401]);
  });

  it('gives 503, not 401, while the keys cannot be fetched', async () => {
    const { url, bearer, logged } = await start({
      verifier: new JwtVerifier({ issuer: authority.issuer, jwksUri: `${authority.issuer}/missing` }),
    });
    expect((await post(url, initialize(), { headers: await bearer() })).status).toBe(503);
    expect(logged('error')).toContain('cannot be fetched');
  });
});

describe('a token', () => {
  it('needs the scopes of the server and of the definition', async () => {
    const { url, bearer, metadataUrl } = await start();
    const challenge = (scope) => [
      403,
      `Bearer error="insufficient_scope", scope="${scope}", resource_metadata="${metadataUrl}"`,
    ];
    const lacking = await post(url, initialize(), { headers: await bearer({ scope: 'mcp:not' }) });
    expect([lacking.status, lacking.headers.get('www-authenticate')]).toEqual(challenge('mcp'));
    const write = await (await session(url, { headers: await bearer() })).call('write');
    expect([write.status, write.headers.get('www-authenticate')]).toEqual(challenge('mcp cars:write'));
  });

  it('owns a session by its subject, and ends a stream when it expires', async () => {
    const { url, bearer } = await start();
    const headers = await bearer({ exp: Math.floor(Date.now() / 1000) + 2 });
    const client = await session(url, { headers });
    const statusFor = async (claims) =>
      (await resume(url, client.sessionId, await bearer(claims)).request('ping')).status;
    expect([await statusFor({ sub: 'bob' }), await statusFor({ jti: 'renewed' })]).toEqual([404, 200]);
    const stream = await client.listen();
    expect([stream.response.status, await stream.next()]).toEqual([200, undefined]);
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect((await read(await client.open('ping'))).status).toBe(401);
  });
});

import { createServer } from 'node:http';
import { describe, expect, it } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { McpConnection, Tool } from 'nest-mcp-server';
import { JwtVerifier } from 'nest-mcp-server/jwt';
import { afterThisTest, startApp } from './support/app.js';
import { freePort } from './support/ports.js';
import { stateless } from './support/wire.js';

const RESOURCE = 'https://api.example.com/mcp';
const issuer = 'https://issuer.example';

class Tools {
  @Tool() me({ auth }: McpConnection) {
    return `${auth.subject} ${auth.clientId} ${auth.scopes.includes('mcp')}`;
  }
}

async function start(options = {}) {
  const keys: any[] = [];
  let signing;
  async function rotate() {
    const { publicKey, privateKey } = await generateKeyPair('RS256');
    signing = { privateKey, kid: `${keys.length}` };
    keys.push({ ...(await exportJWK(publicKey)), kid: signing.kid });
  }
  await rotate();
  const port = await freePort();
  const server = createServer((_request, response) => response.end(JSON.stringify({ keys }))).listen(
    port,
    '127.0.0.1',
  );
  afterThisTest(() => server.close().closeAllConnections());
  const verifier = new JwtVerifier({ issuer, jwksUri: `http://127.0.0.1:${port}`, ...options });
  const app = await startApp({
    providers: [Tools],
    mcp: { auth: { resource: RESOURCE, authorizationServers: [issuer], verifier } },
  });
  async function me(claims, typ = 'JWT') {
    const token = await new SignJWT({ iss: issuer, sub: 'ann', ...claims })
      .setProtectedHeader({ alg: 'RS256', kid: signing.kid, typ })
      .setExpirationTime('1h')
      .sign(signing.privateKey);
    const { text, status } = await stateless(app.url, { headers: { authorization: `Bearer ${token}` } }).call(
      'me',
    );
    return text ?? status;
  }
  return { ...app, me, rotate };
}

// Each ID token has an audience that the verifier takes, so that only its kind can refuse it.
const ISSUERS: any[] = [
  [
    'Auth0',
    {},
    { aud: [RESOURCE, `${issuer}/userinfo`], azp: 'host', scope: 'openid mcp' },
    { aud: RESOURCE, nonce: 'n', sid: 's' },
  ],
  [
    'Auth0 with RFC 9068',
    {},
    { aud: RESOURCE, client_id: 'host', scope: 'mcp', jti: 'j' },
    { aud: RESOURCE, auth_time: 1 },
    'at+jwt',
  ],
  [
    'Keycloak',
    {},
    {
      aud: [RESOURCE, 'account'],
      typ: 'Bearer',
      azp: 'host',
      auth_time: 1,
      sid: 's',
      scope: 'profile mcp',
      preferred_username: 'ann',
    },
    { aud: RESOURCE, typ: 'ID', azp: 'host' },
  ],
  [
    'Entra ID v2',
    { audience: 'app-id' },
    { aud: 'app-id', azp: 'host', azpacr: '0', scp: 'mcp', name: 'Ann', oid: 'o', tid: 't', ver: '2.0' },
    { aud: 'app-id', name: 'Ann', preferred_username: 'ann', oid: 'o', tid: 't', ver: '2.0' },
  ],
  [
    'Entra ID v1, for an app',
    { audience: 'api://app-id' },
    { aud: 'api://app-id', appid: 'host', roles: ['mcp'], oid: 'ann', ver: '1.0' },
    { aud: 'api://app-id', nonce: 'n', ver: '1.0' },
  ],
  [
    'Cognito',
    { audience: 'host' },
    { token_use: 'access', client_id: 'host', scope: 'mcp', auth_time: 1, username: 'ann', version: 2 },
    { aud: 'host', token_use: 'id', 'cognito:username': 'ann' },
  ],
  [
    'Okta',
    { audience: 'api://default' },
    {
      ver: 1,
      jti: 'AT.1',
      aud: 'api://default',
      cid: 'host',
      uid: 'u',
      scp: ['openid', 'mcp'],
      auth_time: 1,
    },
    { ver: 1, jti: 'ID.1', aud: 'api://default', amr: ['pwd'], auth_time: 1, at_hash: 'h' },
  ],
  [
    'Clerk',
    { allowMissingAudience: true },
    { client_id: 'host', scope: 'profile mcp', jti: 'j' },
    { sid: 'a session token', azp: 'https://app.example' },
    'at+jwt',
  ],
  [
    'WorkOS',
    {},
    { aud: RESOURCE, client_id: 'host', org_id: 'o', sid: 's', scope: 'mcp', jti: 'j' },
    { aud: RESOURCE, name: 'Ann', nonce: 'n' },
  ],
];

describe('JwtVerifier', () => {
  it.each(ISSUERS.map((row) => [row[0], row]))(
    'takes the access token of %s, and not its ID token',
    async (_name, [, options, access, id, typ]) => {
      const { me } = await start(options);
      expect([await me(access, typ), await me(id)]).toEqual(['ann host true', 401]);
    },
  );

  it('logs once why it refused a token', async () => {
    const { me, logged } = await start();
    expect([await me({ aud: 'other\n', scope: 'a' }), await me({ aud: 'other\n', scope: 'b' })]).toEqual([
      401, 401,
    ]);
    expect(logged('warn').match(/was refused: its audience is "other\\n"/g)).toHaveLength(1);
  });

  it('takes a key that is newer than its last fetch', async () => {
    const { me, rotate } = await start();
    const claims = { aud: RESOURCE, azp: 'host', scope: 'mcp' };
    await me(claims);
    await rotate();
    expect(await me(claims)).toBe('ann host true');
  });
});

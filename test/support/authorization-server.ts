import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';

const SCOPES = 'mcp cars:write';
const CALLBACK = 'http://127.0.0.1/callback';
const CLIENT = {
  redirect_uris: [CALLBACK],
  grant_types: ['authorization_code'],
  response_types: ['code'],
  token_endpoint_auth_method: 'none',
};

/** A real OAuth server on loopback, whose one user consents to everything. */
export async function startAuthorizationServer() {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const issuer = `http://127.0.0.1:${(server.address() as any).port}`;
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const provider = new Provider(issuer, {
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'key', alg: 'RS256' }] },
    cookies: { keys: ['cookie key'] },
    clients: [{ client_id: 'host', ...CLIENT }],
    scopes: ['openid', 'offline_access', ...SCOPES.split(' ')],
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },

      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: () => ({ scope: SCOPES, accessTokenFormat: 'jwt' }),
      },
    },
  });
  const serve = provider.callback();
  server.on('request', async (request, response) => {
    if (!request.url!.startsWith('/interaction/')) return serve(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: 'ann', clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    await provider.interactionFinished(request, response, {
      login: { accountId: 'ann' },
      consent: { grantId: await grant.save() },
    });
  });
  const sign = (claims, key = privateKey) =>
    new SignJWT({
      iss: issuer,
      sub: 'ann',
      scope: 'mcp',
      exp: Math.floor(Date.now() / 1000) + 600,
      ...claims,
    })
      .setProtectedHeader({ alg: 'RS256', kid: 'key' })
      .sign(key);
  return { issuer, sign, close: () => server.close().closeAllConnections() };
}

/** The host's side of the flow. In place of a browser it follows the redirects, and keeps the callback's parameters. */
export class Browser {
  redirectUrl = CALLBACK;
  clientMetadata = CLIENT;
  callback: URLSearchParams;
  private readonly saved: any = { client: { client_id: 'host' } };

  clientInformation = () => this.saved.client;
  saveClientInformation = (client) => void (this.saved.client = client);
  tokens = () => this.saved.tokens;
  saveTokens = (tokens) => void (this.saved.tokens = tokens);
  codeVerifier = () => this.saved.verifier;
  saveCodeVerifier = (verifier) => void (this.saved.verifier = verifier);
  discoveryState = () => this.saved.discovery;
  saveDiscoveryState = (discovery) => void (this.saved.discovery = discovery);

  async redirectToAuthorization(start: URL) {
    const cookies = new Map<string, string>();
    let url = start;
    while (!url.href.startsWith(CALLBACK)) {
      const response = await fetch(url, {
        redirect: 'manual',
        headers: { cookie: [...cookies.values()].join('; ') },
      });
      for (const cookie of response.headers.getSetCookie())
        cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      if (!response.headers.has('location')) throw new Error(await response.text());
      url = new URL(response.headers.get('location')!, url);
    }
    this.callback = url.searchParams;
  }
}

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { afterThisTest } from './app.js';
import { freePort } from './ports.js';
import { startSignInApp } from './sign-in-app.js';

export const UPSTREAMS = ['an OIDC issuer', 'GitHub'] as const;
const EMAIL = 'ann@example.com';

function oidc(issuer, callback) {
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: 'app',
        client_secret: 'secret',
        redirect_uris: [callback],
        token_endpoint_auth_method: 'client_secret_post',
      },
    ],
    claims: { email: ['email'], profile: ['name'] },
    cookies: { keys: ['key'] },
    ttl: { AccessToken: 60, IdToken: 60, Grant: 60, Interaction: 60, Session: 60 },
    features: { devInteractions: { enabled: false } },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId, email: EMAIL }) }),
  });
  const serve = provider.callback();
  return async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return serve(request, response);
    const grant = new provider.Grant({ accountId: '42', clientId: 'app' });
    grant.addOIDCScope('openid email profile');
    await provider.interactionFinished(request, response, {
      login: { accountId: '42' },
      consent: { grantId: await grant.save() },
    });
  };
}

/** No discovery and no ID token. It answers with a form unless asked for JSON, and wants a user agent. */
function github(issuer, callback) {
  return async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    const json = (body) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (pathname === '/authorize')
      return response
        .writeHead(302, { location: `${callback}?code=c&state=${searchParams.get('state')}` })
        .end();
    if (pathname === '/user')
      return request.headers.authorization === 'Bearer gho_1' && request.headers['user-agent']
        ? json({ id: 42, login: 'ann', email: EMAIL })
        : response.writeHead(403).end();
    const form = new URLSearchParams(await text(request));
    const body =
      form.get('client_secret') === 'secret'
        ? { access_token: 'gho_1', token_type: 'bearer', scope: 'read:user' }
        : { error: 'incorrect_client_credentials' };
    return request.headers.accept === 'application/json'
      ? json(body)
      : response.end(`${new URLSearchParams(body as any)}`);
  };
}

/** An app whose people sign in at another server on loopback, where ann is signed in. */
export async function startUpstreamApp(kind, subject: any = ({ email }) => `user-of-${email}`) {
  const [port, issuerPort] = [await freePort(), await freePort()];
  const issuer = `http://127.0.0.1:${issuerPort}`;
  const serve = (kind === 'GitHub' ? github : oidc)(
    issuer,
    `http://127.0.0.1:${port}/api/mcp/oauth/callback`,
  );
  const visits: string[] = [];
  const server = createServer(
    (request, response) => (visits.push(issuer + request.url), serve(request, response)),
  ).listen(issuerPort, '127.0.0.1');
  afterThisTest(() => server.close().closeAllConnections());
  const endpoints =
    kind === 'GitHub'
      ? { authorization: `${issuer}/authorize`, token: `${issuer}/token`, userinfo: `${issuer}/user` }
      : undefined;
  const app = await startSignInApp({
    port,
    oauth: {
      login: undefined,
      upstream: { issuer, clientId: 'app', clientSecret: 'secret', subject, endpoints },
    },
  });
  return { ...app, visits };
}

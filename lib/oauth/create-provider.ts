import { createPrivateKey, hkdfSync } from 'node:crypto';
import { isIP } from 'node:net';
import {
  type Adapter,
  type Configuration,
  errors,
  type JWK,
  type KoaContextWithOIDC,
  Provider,
} from 'oidc-provider';
import { isClientError } from '../results/error-results.js';
import type { JsonObject } from '../utils/json.js';
import { logFailure } from '../utils/logging.js';
import { type MaybePromise, recover } from '../utils/maybe-promise.js';
import { normalizeAuthorization, normalizeClient, normalizeTokenRequest } from './client-input.js';
import { isLoopback, type OAuthSettings } from './oauth-options.js';
import { IDLE_LIFETIME, type OAuthRecords } from './oauth-records.js';
import { errorPage, PAGE_HEADERS } from './pages.js';
import { createPublicFetch } from './public-fetch.js';

export const LOGIN_SECONDS = 15 * 60;
const YEAR_SECONDS = 365 * 86_400;

/** The DER that comes before the seed of an Ed25519 key. */
const ED25519 = Buffer.from('302e020100300506032b657004220420', 'hex');

const derive = (secret: string, use: string): Buffer =>
  Buffer.from(hkdfSync('sha256', secret, '', `nest-mcp-server oauth ${use}`, 32));

function signingKeyOf(secret: string): JWK {
  return createPrivateKey({
    key: Buffer.concat([ED25519, derive(secret, 'signing')]),
    format: 'der',
    type: 'pkcs8',
  }).export({ format: 'jwk' });
}

/** The library has no hook between reading a token request and checking it, but for this lookup. */
function adapterOf(model: string, settings: OAuthSettings, records: OAuthRecords): Adapter {
  const adapter = records.adapterFor(model);
  return {
    ...adapter,
    find(id) {
      const oidc = Provider.ctx?.oidc;
      if (oidc?.route === 'token' && oidc.params) normalizeTokenRequest(oidc.params, settings);
      return adapter.find(id);
    },
  };
}

/** A user whom the app no longer knows gets no new token, so the client asks for a sign-in. */
async function isKnown(
  { credentials, issuer }: OAuthSettings,
  subject: string,
  { clientId, scope = '' }: { clientId?: string; scope?: string },
): Promise<boolean> {
  const ask = (): MaybePromise<unknown> =>
    credentials!({ issuer, subject, clientId, scopes: scope.split(' ') });
  return (
    !credentials ||
    !!(await recover(ask, (error) => (isClientError(error) ? undefined : Promise.reject(error))))
  );
}

function configurationOf(settings: OAuthSettings, records: OAuthRecords): Configuration {
  const { resource, base, secret, scopes, fetch = createPublicFetch() } = settings;
  const off = { enabled: false };

  return {
    adapter: (model) => adapterOf(model, settings, records),
    jwks: { keys: secret.map(signingKeyOf) },
    cookies: {
      keys: secret.map((each) => derive(each, 'cookies')),
      names: { session: 'mcp_session', interaction: 'mcp_interaction', resume: 'mcp_resume' },
      long: { path: base },
    },
    routes: {
      authorization: `${base}/authorize`,
      token: `${base}/token`,
      registration: `${base}/register`,
      revocation: `${base}/revoke`,
      jwks: `${base}/jwks`,
      end_session: `${base}/logout`,
    },
    responseTypes: ['code'],
    scopes: ['offline_access', ...scopes.keys()],
    clientAuthMethods: ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'],
    extraClientMetadata: {
      properties: ['mcp'],
      validator: (_context, _key, _value, metadata) => normalizeClient(metadata),
    },
    pkce: { required: () => true },
    ttl: {
      AccessToken: 3600,
      IdToken: 3600,
      RefreshToken: IDLE_LIFETIME / 1000,
      Grant: YEAR_SECONDS,
      Interaction: LOGIN_SECONDS,
      Session: 1,
    },
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    clientBasedCORS: () => true,
    findAccount: async (_context, accountId, token) =>
      !token || (await isKnown(settings, accountId, token))
        ? { accountId, claims: () => ({ sub: accountId }) }
        : undefined,
    interactions: { url: (_context, { uid }) => `${base}/interaction/${uid}` },
    renderError: (context, { error, error_description: description }) =>
      error === 'invalid_client'
        ? showError(
            context,
            'This server does not know the app that sent you.',
            'Remove the connection in that app, and add it again.',
          )
        : showError(context, description ?? error),
    fetch: (url, init) => fetch(String(url), init!),
    features: {
      devInteractions: off,
      dPoP: off,
      pushedAuthorizationRequests: off,
      rpInitiatedLogout: off,
      userinfo: off,
      registration: { enabled: true, issueRegistrationAccessToken: false },
      revocation: {
        enabled: true,
        allowedPolicy: (_context, client, token) => token.clientId === client.clientId,
      },
      clientIdMetadataDocument: {
        enabled: true,
        ack: 'draft-03',
        // The library refuses a name that resolves to a private address. An address itself is never connected to.
        allowFetch: (_context: unknown, id: string) => {
          const host = new URL(id).hostname.replace(/^\[|[\].]$/g, '');
          return !isIP(host) && host.includes('.') && !host.endsWith('.localhost');
        },
      },
      resourceIndicators: {
        enabled: true,
        defaultResource: (_context, _client, granted) => granted?.[0] ?? resource,
        useGrantedResource: () => true,
        getResourceServerInfo(_context, indicator) {
          if (indicator !== resource)
            throw new errors.InvalidTarget(`this server gives tokens for ${resource} only`);
          return { scope: [...scopes.keys()].join(' '), audience: resource, accessTokenFormat: 'opaque' };
        },
      },
    } as Configuration['features'],
  };
}

function showError(context: KoaContextWithOIDC, reason: string, advice?: string): void {
  context.set(PAGE_HEADERS);
  context.body = errorPage(reason, advice);
}

export function createProvider(settings: OAuthSettings, records: OAuthRecords): Provider {
  const { issuer, base, scopes } = settings;
  const provider = new Provider(issuer, configurationOf(settings, records));
  provider.proxy = true;
  provider.on('server_error', (_context, error) => logFailure('The authorization server failed', error));
  provider.use(async (context, next) => {
    const isAuthorization = context.path === `${base}/authorize`;
    if (isAuthorization)
      context.query = normalizeAuthorization(context.query, settings) as typeof context.query;
    // The library allows other origins everywhere but here.
    if (context.path === `${base}/register`) {
      context.set({ 'Access-Control-Allow-Origin': '*', 'Access-Control-Allow-Headers': '*' });
      if (context.method === 'OPTIONS') return void (context.status = 204);
    }
    await next();
    const { oidc } = context as Partial<KoaContextWithOIDC>;
    const grantId = oidc?.entities.RotatedRefreshToken?.grantId;
    if (grantId && context.status === 200) await records.renewGrant(grantId);
    // No ID token is issued, so a client must not ask for one.
    if (oidc?.route === 'discovery') (context.body as JsonObject).scopes_supported = [...scopes.keys()];
    // Anyone can register any address, so an error that no user has seen must not redirect there.
    const target =
      isAuthorization && URL.canParse(context.response.get('location'))
        ? new URL(context.response.get('location'))
        : undefined;
    if (target?.searchParams.has('error') && !isLoopback(target)) {
      context.remove('location');
      context.status = 400;
      showError(
        context as KoaContextWithOIDC,
        target.searchParams.get('error_description') ?? 'The request is not valid',
      );
    }
  });
  return provider;
}

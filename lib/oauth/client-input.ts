import type { JsonObject } from '../utils/json.js';
import type { OAuthSettings } from './oauth-options.js';

const GRANT_TYPES = ['authorization_code', 'refresh_token'];
/** Nothing here reads these, so a fault in one must not refuse the client. */
const UNUSED_METADATA = [
  'scope',
  'sector_identifier_uri',
  'client_uri',
  'logo_uri',
  'policy_uri',
  'tos_uri',
  'contacts',
];
/** The rest are OpenID Connect's, which some clients send to every server. */
const AUTHORIZATION_PARAMS = [
  'client_id',
  'redirect_uri',
  'response_type',
  'state',
  'code_challenge',
  'code_challenge_method',
  'resource',
];

/** What real clients register, as the library must have it. Without `scope`, a client may step up later. */
export function normalizeClient(metadata: JsonObject): void {
  const asked = Array.isArray(metadata.grant_types) ? (metadata.grant_types as unknown[]) : GRANT_TYPES;
  const isHosted = [metadata.redirect_uris].flat().every((uri) => String(uri).startsWith('https:'));
  for (const [name, value] of Object.entries(metadata))
    if (UNUSED_METADATA.includes(name) || value === null || value === '') metadata[name] = undefined;
  Object.assign(metadata, {
    // Its rules for a native client's redirects are those of MCP: https, loopback on any port, or an app's own scheme.
    application_type: isHosted ? 'web' : 'native',
    grant_types: asked.includes('authorization_code') ? GRANT_TYPES : asked,
    id_token_signed_response_alg: 'EdDSA',
  });
}

function scopeOf(asked: unknown, { scopes, requiredScopes }: OAuthSettings): string {
  const known = [asked]
    .flat()
    .join(' ')
    .split(' ')
    .filter((scope) => scopes.has(scope));
  return [...new Set([...requiredScopes, ...known])].join(' ');
}

/** Hosts name the endpoint as their user typed it. */
function resourceOf(asked: unknown, { resource }: OAuthSettings): unknown {
  const bare = (url: unknown): unknown =>
    URL.canParse(String(url)) && new URL(String(url)).href.replace(/\/?(\?.*)?$/, '');
  return !asked || [asked].flat().every((each) => bare(each) === bare(resource)) ? resource : asked;
}

export function normalizeAuthorization(query: JsonObject, settings: OAuthSettings): JsonObject {
  return {
    ...Object.fromEntries(Object.entries(query).filter(([name]) => AUTHORIZATION_PARAMS.includes(name))),
    ...(query.prompt === 'none' && { prompt: 'none' }),
    resource: resourceOf(query.resource, settings),
    scope: scopeOf(query.scope, settings),
    response_mode: 'query',
  };
}

export function normalizeTokenRequest(params: JsonObject, settings: OAuthSettings): void {
  params.resource = resourceOf(params.resource, settings);
  if (params.scope) params.scope = scopeOf(params.scope, settings);
}

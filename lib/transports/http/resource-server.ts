import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Reply } from '../../core/reply.js';
import type { McpAuthInfo } from '../../options/auth-options.js';
import { type AuthSettings, DEFAULT_SERVER_ID, type Settings } from '../../options/settings.js';
import { McpUnavailableException } from '../../protocol/exceptions.js';
import { InsufficientScopeError, invalidRequest } from '../../protocol/protocol-errors.js';
import { statusOf } from '../../results/error-results.js';
import { logFailure } from '../../utils/logging.js';

const WELL_KNOWN = '/.well-known/oauth-protected-resource';
const BEARER = /^Bearer +(\S+) *$/i;

/** The endpoint as an OAuth 2.1 resource server: its metadata, its token check and its challenges. */
export class ResourceServer {
  readonly metadataPaths: readonly string[];
  private readonly metadataUrl: string;
  private readonly metadata: string;

  constructor(
    private readonly auth: AuthSettings,
    { serverId, serverName, title }: Settings,
  ) {
    const { origin, pathname } = new URL(auth.resource);
    const path = WELL_KNOWN + pathname.replace(/\/$/, '');
    this.metadataUrl = origin + path;
    this.metadataPaths = serverId === DEFAULT_SERVER_ID ? [path, WELL_KNOWN] : [path];
    this.metadata = JSON.stringify({
      resource: auth.resource,
      resource_name: title ?? serverName,
      authorization_servers: auth.authorizationServers,
      // The least that works. A definition's own scopes are asked for when it is called.
      scopes_supported: auth.requiredScopes.length > 0 ? auth.requiredScopes : undefined,
      bearer_methods_supported: ['header'],
    });
  }

  serveMetadata({ method }: IncomingMessage, response: ServerResponse): void {
    const isRead = method === 'GET' || method === 'HEAD';
    response.writeHead(isRead ? 200 : method === 'OPTIONS' ? 204 : 405, {
      Allow: 'GET, HEAD, OPTIONS',
      'Content-Type': 'application/json',
      'Access-Control-Allow-Origin': '*',
      'Access-Control-Allow-Headers': '*',
    });
    response.end(isRead ? this.metadata : undefined);
  }

  async authenticate({ headers }: IncomingMessage): Promise<McpAuthInfo> {
    const { verifier, resource, requiredScopes } = this.auth;
    const token = BEARER.exec(headers.authorization ?? '')?.[1];
    if (token === undefined) throw invalidRequest('This server needs a bearer token', 'unauthorized');
    let info: McpAuthInfo | undefined;
    try {
      info = await (typeof verifier === 'function'
        ? verifier(token, { resource })
        : verifier.verify(token, { resource }));
    } catch (error) {
      if ((statusOf(error) ?? 0) >= 500) {
        logFailure('A token could not be checked', error);
        throw new McpUnavailableException('The token cannot be checked right now');
      }
    }
    if (!info || (info.expiresAt !== undefined && info.expiresAt <= Date.now()))
      throw invalidRequest('The bearer token is not valid, or has expired', 'unauthorized');
    // In a string, `includes` would find "read" in "read:all".
    const scopes = typeof info.scopes === 'string' ? String(info.scopes).split(' ') : (info.scopes ?? []);
    if (!requiredScopes.every((scope) => scopes.includes(scope)))
      throw new InsufficientScopeError(requiredScopes);
    return scopes === info.scopes ? info : { ...info, scopes };
  }

  challengeFor({ outcome, error: cause }: Reply, hasToken: boolean): string | undefined {
    const scopes = cause instanceof InsufficientScopeError ? cause.scopes : undefined;
    if (outcome !== 'unauthorized' && !scopes) return undefined;
    const error = scopes ? 'insufficient_scope' : hasToken ? 'invalid_token' : '';
    const fields = {
      error,
      scope: (scopes ?? this.auth.requiredScopes).join(' '),
      resource_metadata: this.metadataUrl,
    };
    const given = Object.entries(fields).filter(([, value]) => value);
    return `Bearer ${given.map(([name, value]) => `${name}="${value}"`).join(', ')}`;
  }
}

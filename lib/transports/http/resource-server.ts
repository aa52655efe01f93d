import type { IncomingMessage, ServerResponse } from 'node:http';
import { metaOf } from '../../core/client-request.js';
import type { Reply } from '../../core/reply.js';
import type { McpAuthInfo } from '../../options/auth-options.js';
import { advertised, scopeList, withImpliedScopes } from '../../options/scopes.js';
import { type AuthSettings, DEFAULT_SERVER_ID, type Settings } from '../../options/settings.js';
import { resultMessage } from '../../protocol/encoding.js';
import { McpUnavailableException } from '../../protocol/exceptions.js';
import type { IncomingRequest } from '../../protocol/messages.js';
import {
  InsufficientScopeError,
  invalidRequest,
  SignInRequiredError,
} from '../../protocol/protocol-errors.js';
import { isClientError, statusOf } from '../../results/error-results.js';
import { toolError } from '../../results/tool-results.js';
import { mapValues } from '../../utils/json.js';
import { logFailure } from '../../utils/logging.js';
import { recover } from '../../utils/maybe-promise.js';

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
      scopes_supported: auth.requiredScopes.length > 0 ? advertised(auth.requiredScopes, auth) : undefined,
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

  /** `undefined` for a caller who may come without a token. */
  async authenticate(request: IncomingMessage): Promise<McpAuthInfo | undefined> {
    const { headers } = request;
    const { verifier, resource, requiredScopes, credentials, optional } = this.auth;
    if (optional && !headers.authorization) return undefined;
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
    const scopes = withImpliedScopes(scopeList(info.scopes), this.auth);
    if (!requiredScopes.every((scope) => scopes.includes(scope)))
      throw new InsufficientScopeError(requiredScopes);
    const auth = scopes === info.scopes ? info : { ...info, scopes };
    if (credentials)
      replaceToken(
        request,
        await recover(
          () => credentials(auth),
          (error) => (isClientError(error) ? undefined : Promise.reject(error)),
        ),
      );
    return auth;
  }

  /** ChatGPT signs its user in on a tool's error result, and other hosts on the HTTP status, so the reply has both. */
  withChallengeResult(
    reply: Reply,
    { id, method, params }: IncomingRequest,
    { headers }: IncomingMessage,
    isStateless: boolean,
  ): Reply {
    const { error } = reply;
    if (
      !this.auth.optional ||
      method !== 'tools/call' ||
      !(error instanceof SignInRequiredError || error instanceof InsufficientScopeError)
    )
      return reply;
    const challenge = `${this.challengeFor(reply, true)!.replace('invalid_token', 'insufficient_scope')}, error_description="${error.message}"`;
    const result = {
      resultType: isStateless ? 'complete' : undefined,
      ...toolError(error.message),
      _meta: { 'mcp/www_authenticate': [challenge] },
    };
    const isChatGpt =
      Object.keys(metaOf(params)).some((key) => key.startsWith('openai/')) ||
      !!headers['user-agent']?.startsWith('openai-mcp');
    return { ...reply, outcome: isChatGpt ? 'answered' : reply.outcome, body: resultMessage(id, result) };
  }

  challengeFor({ outcome, error: cause }: Reply, hasToken: boolean): string | undefined {
    const scopes = cause instanceof InsufficientScopeError ? cause.scopes : undefined;
    if (outcome !== 'unauthorized' && !scopes) return undefined;
    const error = scopes ? 'insufficient_scope' : hasToken ? 'invalid_token' : '';
    const fields = {
      error,
      scope: advertised(
        scopes ?? (cause instanceof SignInRequiredError ? cause.scopes : this.auth.requiredScopes),
        this.auth,
      ).join(' '),
      resource_metadata: this.metadataUrl,
    };
    const given = Object.entries(fields).filter(([, value]) => value);
    return `Bearer ${given.map(([name, value]) => `${name}="${value}"`).join(', ')}`;
  }
}

/** The token was issued for this endpoint, and must go no further. */
function replaceToken(request: IncomingMessage, given: Record<string, string> | null | undefined): void {
  if (!given) throw invalidRequest('The bearer token stands for nobody whom the app knows', 'unauthorized');
  const added = Object.entries(given).map(([name, value]): [string, string] => [name.toLowerCase(), value]);
  const replaced = new Set(['authorization', ...added.map(([name]) => name)]);
  const { headers, rawHeaders } = request;
  delete headers.authorization;
  Object.assign(headers, Object.fromEntries(added));
  const kept = rawHeaders.filter(
    (_text, index) => !replaced.has(rawHeaders[index - (index % 2)]!.toLowerCase()),
  );
  rawHeaders.splice(0, Infinity, ...kept, ...added.flat());
  // Node counts on the number of headers that it has parsed.
  Object.defineProperty(request, 'headersDistinct', {
    configurable: true,
    get: () => mapValues(headers, (value) => [value].flat(), null),
  });
}

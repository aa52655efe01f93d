import type { JsonObject } from '../utils/json.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** What a verified access token says about the caller. */
export interface McpAuthInfo {
  /** Who issued the token. With `subject`, it makes the principal. */
  issuer?: string;
  /** The user that the token stands for. */
  subject?: string;
  /** The OAuth client that it was issued to. */
  clientId?: string;
  /** What `requiredScopes` and a definition's `scopes` are checked against. */
  scopes: readonly string[];
  /** Milliseconds since the epoch. Notification streams end at this time. */
  expiresAt?: number;
  /** All that the token says, for the app's own guards. */
  claims?: JsonObject;
}

/** Checks access tokens. `nest-mcp-server/jwt` has one for JSON Web Tokens. */
export interface McpTokenVerifier {
  /**
   * Must check that the token was issued for `resource`. Return `undefined` or throw to refuse it (401).
   * Throw a 5xx `HttpException` if it cannot be checked right now (503), so that the client keeps it.
   */
  verify(token: string, context: { resource: string }): MaybePromise<McpAuthInfo | undefined>;
}

/** Makes the endpoint an OAuth 2.1 resource server. */
export interface McpAuthOptions {
  /** The public URL of the endpoint, which is also the audience of its tokens. */
  resource: string;
  /** The issuers that clients may get tokens from. */
  authorizationServers: readonly string[];
  /** Checks each request's bearer token, before any guard runs. */
  verifier: McpTokenVerifier | McpTokenVerifier['verify'];
  /** Scopes that every request needs. */
  requiredScopes?: readonly string[];
  /**
   * Gives headers, such as the app's own short-lived JWT for that user. They replace the MCP token before any middleware
   * or guard. Return nothing, or throw `UnauthorizedException`, to refuse the token.
   */
  credentials?(auth: McpAuthInfo): MaybePromise<Record<string, string> | null | undefined>;
  /** Lets callers without a token connect, list, and use what has `public: true`. Default: false. */
  optional?: boolean | string;
  /** Put before each scope where it is advertised or asked for, and not where a token is checked, as Entra ID needs. */
  scopePrefix?: string;
  /** The scopes that each scope includes, as in `{ 'cars:write': ['cars:read'] }`. */
  impliedScopes?: Readonly<Record<string, readonly string[]>>;
}

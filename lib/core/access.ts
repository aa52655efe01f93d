import type { ServerIdentity } from '../context/client.js';
import { credentialOf, hasCredentials } from '../context/credentials.js';
import type { Caller, Exchange } from '../context/exchange.js';
import type { McpAuthInfo } from '../options/auth-options.js';
import type { DefinitionOptions } from '../options/definition-options.js';
import type { McpRequest } from '../options/module-options.js';
import { scopeList, withImpliedScopes } from '../options/scopes.js';
import type { Settings } from '../options/settings.js';
import { InsufficientScopeError, internalError, SignInRequiredError } from '../protocol/protocol-errors.js';
import type { CacheScope } from '../protocol/wire-types.js';
import { digest } from '../utils/digest.js';
import type { JsonObject } from '../utils/json.js';
import { logger } from '../utils/logging.js';
import { after, type MaybePromise } from '../utils/maybe-promise.js';
import type { Definition, MethodDefinition } from './definition.js';
import { LazyCaller } from './lazy-caller.js';

export const ANONYMOUS = '';

const USER_KEYS = ['id', 'sub', 'userId'] as const;

/** A string, a number, or an object with a text form of its own, such as an ObjectId. */
export function idText(id: unknown): string | undefined {
  if (id == null || typeof id === 'boolean' || typeof id === 'function' || Number.isNaN(id)) return undefined;
  const text = Buffer.isBuffer(id) ? id.toString('hex') : typeof id.toString === 'function' ? String(id) : '';
  return text === '' || text.startsWith('[object ') ? undefined : text;
}

function userIdOf(user: unknown): string | undefined {
  return typeof user === 'object' && user !== null
    ? USER_KEYS.map((key) => idText((user as JsonObject)[key])).find(Boolean)
    : idText(user);
}

/** A guard may put a guest without an id on the request of a public method. */
export function hasIdentified({ user }: McpRequest, before: unknown): boolean {
  return user !== before && userIdOf(user) !== undefined;
}

export const tokenPrincipal = ({ issuer, subject }: Pick<McpAuthInfo, 'issuer' | 'subject'>): string =>
  `token:${JSON.stringify([issuer, subject])}`;

export function unverifiedAccountOf(request: McpRequest): string {
  const { ip, socket } = request as { ip?: string; socket?: { remoteAddress?: string } };
  const address = ip ?? socket?.remoteAddress ?? '';
  // One subscriber has a whole /64 of IPv6.
  const network = address.includes('.') ? address : address.split(':', 4).join(':');
  return `${digest(network)} ${credentialOf(request.headers, true) ?? ''}`;
}

const isSelected = ({ kind, info }: Definition, exchange: Exchange): boolean =>
  kind !== 'tool' || (exchange.isSelected?.(info) ?? true);

function unidentified(problem: string): never {
  logger.error(problem);
  throw internalError(problem);
}

/** Who a caller is, and which definitions they may see and use. */
export class Access implements ServerIdentity {
  readonly serverId: string;
  /** Whether a definition or the endpoint has guards of its own. */
  hasOwnGuards = false;

  constructor(
    private readonly settings: Settings,
    /** A global guard may know callers by something that the module cannot recognize. */
    private readonly hasGlobalGuards: () => boolean,
  ) {
    this.serverId = settings.serverId;
  }

  /** The owner of all that the server keeps for a caller. Two users never share one. */
  principalOf({ request, auth, principal }: Caller): string {
    if (principal !== undefined) return principal;
    if (this.settings.principal) {
      const given = this.settings.principal(request);
      return given == null || given === ''
        ? ANONYMOUS
        : (idText(given) ?? unidentified('The principal option must return a string or a number'));
    }
    if (auth?.subject) return tokenPrincipal(auth);
    const { user, headers } = request;
    if (user) {
      const id = userIdOf(user);
      return `user:${id ?? unidentified('request.user has no id, sub or userId; set the principal option of McpModule to say what identifies a user')}`;
    }
    return (
      credentialOf(headers, !!headers.cookie && (this.hasOwnGuards || this.hasGlobalGuards())) ?? ANONYMOUS
    );
  }

  /** False also for a caller whom the app cannot name yet, because its guards are still running. */
  isOwnedBy(caller: Caller, principal: string): boolean {
    try {
      return this.principalOf(caller) === principal;
    } catch {
      return false;
    }
  }

  /** The principals that an operator may mean: this very one, or those of a user's id or a token's subject. */
  principalsNamed(id: string): string[] {
    if (this.settings.principal) return [id];
    const issuers = this.settings.auth ? [undefined, ...this.settings.auth.authorizationServers] : [];
    return [id, `user:${id}`, ...issuers.map((issuer) => tokenPrincipal({ issuer, subject: id }))];
  }

  /** Whose share of a cap the caller uses. Anyone can make up credentials, so those count under their address. */
  accountOf(caller: Caller): string {
    const isIdentified = this.settings.principal ?? caller.auth?.subject ?? userIdOf(caller.request.user);
    const principal = isIdentified ? this.principalOf(caller) : ANONYMOUS;
    return principal ? `${digest(principal)} ` : unverifiedAccountOf(caller.request);
  }

  /** `undefined` if every caller sees everything. */
  visibilityFor(exchange: Exchange): ((definition: Definition) => MaybePromise<boolean>) | undefined {
    const { filter } = this.settings;
    if (!filter && !exchange.isSelected) return undefined;
    const caller = new LazyCaller(exchange, this);
    const passes = ({ info, guardedLike }: Definition): MaybePromise<boolean> =>
      guardedLike
        ? after(filter!(guardedLike, caller), (isShown) => isShown && filter!(info, caller))
        : filter!(info, caller);
    return (definition) => isSelected(definition, exchange) && (!filter || passes(definition));
  }

  /** What lists show, which may be less than what can be called. */
  listedFor(exchange: Exchange): ReturnType<Access['visibilityFor']> {
    const isVisible = this.visibilityFor(exchange);
    if (!this.settings.hideUnauthorized) return isVisible;
    return (definition) =>
      !this.lacksToken(definition.options, exchange) &&
      this.hasScopes(definition.options, exchange) &&
      (isVisible?.(definition) ?? true);
  }

  /** Such a caller may have begun without its token, key or cookie, and then keeps what it began. */
  mayHaveBeenAnonymous(principal: string): boolean {
    return /^(key|cookie):/.test(principal) || (principal !== ANONYMOUS && !!this.settings.auth?.optional);
  }

  instructionsFor(exchange: Exchange): MaybePromise<string | undefined> {
    const { instructions } = this.settings;
    return typeof instructions === 'function' ? instructions(new LazyCaller(exchange, this)) : instructions;
  }

  /** The definition, unless the caller may not know of it. Where guards have yet to identify the caller, `EndpointPolicy` decides. */
  visible<Found extends Definition>(
    definition: Found | undefined,
    exchange: Exchange,
  ): MaybePromise<Found | undefined> {
    if (definition && !isSelected(definition, exchange)) return undefined;
    const isVisible = definition && !exchange.endpoint?.isDeferred && this.visibilityFor(exchange);
    return isVisible ? after(isVisible(definition), (shown) => (shown ? definition : undefined)) : definition;
  }

  /** `scopesOf` reads what guards leave, so with it the scopes are checked after them. */
  requireScopes({ options }: Definition | MethodDefinition, exchange: Exchange, isPastGuards: boolean): void {
    if (this.lacksToken(options, exchange)) throw new SignInRequiredError(this.scopesFor(options));
    if (isPastGuards === !!this.settings.scopesOf && !this.hasScopes(options, exchange))
      throw new InsufficientScopeError(this.scopesFor(options));
  }

  /** What a client must ask for to use a definition. */
  scopesFor({ scopes = [] }: Pick<DefinitionOptions, 'scopes'>): string[] {
    return [...new Set([...(this.settings.auth?.requiredScopes ?? []), ...scopes])];
  }

  private lacksToken(options: Pick<DefinitionOptions, 'public'>, { headers, auth }: Exchange): boolean {
    return !!this.settings.auth?.optional && !!headers && !auth && !options.public;
  }

  private hasScopes({ scopes }: Pick<DefinitionOptions, 'scopes'>, { auth, request }: Exchange): boolean {
    if (!scopes) return true;
    const granted = [...(auth?.scopes ?? []), ...scopeList(this.settings.scopesOf?.(request))];
    const all = withImpliedScopes(granted, this.settings.auth);
    return scopes.every((scope) => all.includes(scope));
  }

  cacheScopeFor({ request, auth }: Exchange, isFiltered: boolean): CacheScope {
    if (this.settings.cacheScope) return this.settings.cacheScope;
    const isKnown = auth ?? request.user ?? this.settings.principal;
    return isFiltered || isKnown || this.hasGlobalGuards() || hasCredentials(request.headers)
      ? 'private'
      : 'public';
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceUnavailableException } from '@nestjs/common';
import { createRemoteJWKSet, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { LRUCache } from 'lru-cache';
import type { McpAuthInfo, McpTokenVerifier } from '../options/auth-options.js';
import { quote } from '../utils/json.js';
import { logger, messageOf } from '../utils/logging.js';
import { audiencesOf, describeToken, isIdToken } from './claims.js';
import { discoverJwksUri } from './issuer-metadata.js';

/** The options of `JwtVerifier`. */
export interface JwtVerifierOptions {
  /** Exactly as the tokens' `iss` claim has it. */
  issuer: string;
  /** Default: from the issuer's metadata. */
  jwksUri?: string;
  /** Default: the `resource` of the `auth` option. A token without `aud`, as Cognito's, is compared by its client id. */
  audience?: string | string[];
  /** Takes access tokens that name no audience, as Clerk's. Only for an issuer that serves this app alone. Default: false. */
  allowMissingAudience?: boolean;
  /** Default: any asymmetric one that the key set has a key for. */
  algorithms?: string[];
  /** Milliseconds by which the issuer's clock may differ. Default: 5000. */
  clockTolerance?: number;
}

/** A withdrawn key stays in the cached key set for longer than this, so the memory changes no outcome. */
const REMEMBERED_FOR = 60_000;
/** The least time between two fetches of the keys, which a token with an unknown key waits out. */
const KEY_COOLDOWN = 1000;
const REMEMBERED_TOKENS = 10_000;
const TOKEN_FAULTS =
  /^ERR_(JWT_|JWS_|JOSE_ALG_NOT_ALLOWED|JOSE_NOT_SUPPORTED|JWKS_NO_MATCHING_KEY|JWKS_MULTIPLE_MATCHING_KEYS)/;

/** Checks the signature, issuer, audience and expiry of a JSON Web Token against the issuer's key set. */
export class JwtVerifier implements McpTokenVerifier {
  readonly #options: JwtVerifierOptions;
  readonly #verified = new LRUCache<string, { resource: string; info: McpAuthInfo }>({
    max: REMEMBERED_TOKENS,
    ttl: REMEMBERED_FOR,
  });
  readonly #logged = new LRUCache<string, true>({ max: 20, ttl: REMEMBERED_FOR });
  #keys: Promise<JWTVerifyGetKey> | undefined;

  constructor(options: JwtVerifierOptions) {
    // Without an issuer, jose would check none.
    if (!options.issuer) throw new TypeError('JwtVerifier needs an issuer');
    this.#options = options;
  }

  /** `undefined` for a token that is not valid. It throws a 503 if the issuer's keys cannot be fetched. */
  async verify(token: string, { resource }: { resource: string }): Promise<McpAuthInfo | undefined> {
    const known = this.#verified.get(token);
    if (known?.resource === resource && known.info.expiresAt! > Date.now()) return known.info;
    const { issuer, algorithms, allowMissingAudience, clockTolerance = 5000 } = this.#options;
    // Clients send the resource as a normalized URL, which gives a bare origin a slash.
    const audiences = [this.#options.audience || [resource, new URL(resource).href]].flat();
    try {
      const getKey: JWTVerifyGetKey = async (...args) => {
        const keys = await this.keys();
        try {
          return await keys(...args);
        } catch (error) {
          if ((error as { code?: string }).code !== 'ERR_JWKS_NO_MATCHING_KEY') throw error;
          await sleep(KEY_COOLDOWN + 10);
          return keys(...args);
        }
      };
      const { payload, protectedHeader } = await jwtVerify(token, getKey, {
        issuer,
        algorithms,
        clockTolerance: clockTolerance / 1000,
        requiredClaims: ['exp'],
      });
      if (isIdToken(payload, protectedHeader.typ))
        return this.refuse('it is an ID token, not an access token');
      const named = audiencesOf(payload);
      if (
        !named.some((audience) => audiences.includes(audience)) &&
        !(allowMissingAudience && payload.aud === undefined && payload.client_id)
      )
        return this.refuse(
          `its audience is ${quote(named.join(' '))}, and ${audiences[0]} is expected; ${payload.aud ? 'see the audience option' : 'it has no aud claim, so see audience and allowMissingAudience'}`,
        );
      const info = describeToken(payload, clockTolerance);
      this.#verified.set(token, { resource, info });
      return info;
    } catch (error) {
      if (TOKEN_FAULTS.test(String((error as { code?: unknown }).code)))
        return this.refuse(quote(messageOf(error)));
      throw new ServiceUnavailableException(`The keys of ${issuer} cannot be fetched`, { cause: error });
    }
  }

  /** Each reason once a minute, so that no client can flood the log. */
  private refuse(reason: string): undefined {
    this.#logged.purgeStale();
    if (this.#logged.has(reason) || this.#logged.size === this.#logged.max) return;
    this.#logged.set(reason, true);
    logger.warn(`A token for ${this.#options.issuer} was refused: ${reason}`);
  }

  private keys(): Promise<JWTVerifyGetKey> {
    const { jwksUri, issuer } = this.#options;
    return (this.#keys ??= Promise.resolve(jwksUri || discoverJwksUri(issuer)).then(
      (uri) => createRemoteJWKSet(new URL(uri), { cooldownDuration: KEY_COOLDOWN }),
      (error: unknown) => {
        this.#keys = undefined;
        throw error;
      },
    ));
  }
}

import { ServiceUnavailableException } from '@nestjs/common';
import { createRemoteJWKSet, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { LRUCache } from 'lru-cache';
import type { McpAuthInfo, McpTokenVerifier } from '../options/auth-options.js';
import { discoverJwksUri } from './issuer-metadata.js';

/** The options of `JwtVerifier`. */
export interface JwtVerifierOptions {
  /** Exactly as the tokens' `iss` claim has it. */
  issuer: string;
  /** Default: from the issuer's metadata. */
  jwksUri?: string;
  /** Default: the `resource` of the `auth` option. */
  audience?: string | string[];
  /** Default: any asymmetric one that the key set has a key for. */
  algorithms?: string[];
  /** Milliseconds by which the issuer's clock may differ. Default: 5000. */
  clockTolerance?: number;
}

/** A withdrawn key stays in the cached key set for longer than this, so the memory changes no outcome. */
const REMEMBERED_FOR = 60_000;
const REMEMBERED_TOKENS = 10_000;
const TOKEN_FAULTS =
  /^ERR_(JWT_|JWS_|JOSE_ALG_NOT_ALLOWED|JOSE_NOT_SUPPORTED|JWKS_NO_MATCHING_KEY|JWKS_MULTIPLE_MATCHING_KEYS)/;

const textOf = (claim: unknown): string | undefined => (typeof claim === 'string' ? claim : undefined);

/** Checks the signature, issuer, audience and expiry of a JSON Web Token against the issuer's key set. */
export class JwtVerifier implements McpTokenVerifier {
  readonly #options: JwtVerifierOptions;
  readonly #verified = new LRUCache<string, { resource: string; info: McpAuthInfo }>({
    max: REMEMBERED_TOKENS,
    ttl: REMEMBERED_FOR,
  });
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
    const { issuer, algorithms, clockTolerance = 5000 } = this.#options;
    // Clients send the resource as a normalized URL, which gives a bare origin a slash.
    const audience = this.#options.audience || [resource, new URL(resource).href];
    try {
      const getKey: JWTVerifyGetKey = async (...args) => (await this.keys())(...args);
      const { payload } = await jwtVerify(token, getKey, {
        issuer,
        audience,
        algorithms,
        clockTolerance: clockTolerance / 1000,
        requiredClaims: ['exp'],
      });
      const info = describe(payload, clockTolerance);
      this.#verified.set(token, { resource, info });
      return info;
    } catch (error) {
      if (TOKEN_FAULTS.test(String((error as { code?: unknown }).code))) return undefined;
      throw new ServiceUnavailableException(`The keys of ${issuer} cannot be fetched`, { cause: error });
    }
  }

  private keys(): Promise<JWTVerifyGetKey> {
    const { jwksUri, issuer } = this.#options;
    return (this.#keys ??= Promise.resolve(jwksUri || discoverJwksUri(issuer)).then(
      (uri) => createRemoteJWKSet(new URL(uri)),
      (error: unknown) => {
        this.#keys = undefined;
        throw error;
      },
    ));
  }
}

function describe(claims: JWTPayload, clockTolerance: number): McpAuthInfo {
  const granted = [claims.scope ?? claims.scp].flat().flatMap((scopes) => textOf(scopes)?.split(' ') ?? []);
  return Object.freeze({
    issuer: claims.iss,
    subject: claims.sub,
    clientId: textOf(claims.client_id ?? claims.azp),
    scopes: Object.freeze(granted.filter(Boolean)),
    expiresAt: claims.exp! * 1000 + clockTolerance,
    claims: Object.freeze(claims),
  });
}

import type { JWTPayload } from 'jose';
import type { McpAuthInfo } from '../options/auth-options.js';

const textOf = (claim: unknown): string | undefined => (typeof claim === 'string' ? claim : undefined);

export const clientIdOf = (claims: JWTPayload): string | undefined =>
  textOf(claims.client_id ?? claims.azp ?? claims.cid ?? claims.appid);

export const audiencesOf = (claims: JWTPayload): string[] => [claims.aud ?? clientIdOf(claims) ?? []].flat();

/** An ID token says who signed in at a client, and gives that client no access. Issuers mark the two kinds in different ways. */
export function isIdToken(claims: JWTPayload, type = ''): boolean {
  const { token_use: use, typ, scope, scp, aud, azp } = claims;
  if (use === 'id' || typ === 'ID') return true;
  if (
    use === 'access' ||
    typ === 'Bearer' ||
    /at\+jwt$/i.test(type) ||
    (scope ?? scp ?? claims.azpacr ?? claims.appid) !== undefined
  )
    return false;
  const isAboutSignIn = ['nonce', 'at_hash', 'c_hash', 'auth_time'].some((name) => name in claims);
  const isAboutPerson =
    ['name', 'preferred_username'].some((name) => name in claims) &&
    !clientIdOf(claims) &&
    !URL.canParse(String(aud));
  return isAboutSignIn || isAboutPerson || (azp !== undefined && [aud].flat().includes(azp as string));
}

export function describeToken(claims: JWTPayload, clockTolerance: number): McpAuthInfo {
  // Entra ID gives an app that acts for itself roles in place of scopes.
  const ofApp =
    claims.idtyp === 'app' || (claims.oid !== undefined && claims.oid === claims.sub)
      ? claims.roles
      : undefined;
  const granted = [claims.scope ?? claims.scp ?? ofApp]
    .flat()
    .flatMap((scopes) => textOf(scopes)?.split(' ') ?? []);
  return Object.freeze({
    issuer: claims.iss,
    subject: claims.sub,
    clientId: clientIdOf(claims),
    scopes: Object.freeze(granted.filter(Boolean)),
    expiresAt: claims.exp! * 1000 + clockTolerance,
    claims: Object.freeze(claims),
  });
}

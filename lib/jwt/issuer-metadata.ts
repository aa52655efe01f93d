const TIMEOUT = 5000;

/** Finds an issuer's key set through RFC 8414 or OpenID Connect discovery, in the order that MCP clients try them. */
export async function discoverJwksUri(issuer: string): Promise<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, '');
  const candidates = new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]);
  for (const url of candidates) {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT) });
    const metadata = (await response.json().catch(() => null)) as {
      issuer?: unknown;
      jwks_uri?: unknown;
    } | null;
    if (!response.ok || typeof metadata?.jwks_uri !== 'string') continue;
    if (metadata.issuer === issuer) return metadata.jwks_uri;
    throw new Error(
      `${url} names the issuer ${JSON.stringify(metadata.issuer)}, but the verifier was given "${issuer}"`,
    );
  }
  throw new Error(`${issuer} publishes no metadata with a jwks_uri; give the verifier jwksUri`);
}

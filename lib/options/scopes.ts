import type { AuthSettings } from './settings.js';

/** In a string, `includes` would find "read" in "read:all". */
export const scopeList = (scopes: readonly string[] | string | undefined): readonly string[] =>
  typeof scopes === 'string' ? scopes.split(' ') : (scopes ?? []);

export function withImpliedScopes(
  scopes: readonly string[],
  auth: AuthSettings | undefined,
): readonly string[] {
  if (!auth?.impliedScopes) return scopes;
  const all = new Set(scopes);
  for (const scope of all) for (const implied of auth.impliedScopes.get(scope) ?? []) all.add(implied);
  return [...all];
}

/** As clients must ask for them. */
export const advertised = (scopes: readonly string[], { scopePrefix }: AuthSettings): string[] =>
  scopes.map((scope) => scopePrefix + scope);

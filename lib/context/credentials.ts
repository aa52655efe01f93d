import type { IncomingHttpHeaders } from 'node:http';
import { digest } from '../utils/digest.js';

const CREDENTIAL_HEADER = /auth|cookie|token|key|secret|passw|jwt|credential|signature|assertion|session/;

/** Whether any header's name suggests that it tells one caller from another. */
export function hasCredentials(headers: IncomingHttpHeaders): boolean {
  return Object.keys(headers).some((name) => name !== 'mcp-session-id' && CREDENTIAL_HEADER.test(name));
}

const API_KEY_HEADER = /api[-_]?(key|token)|^x-(auth|access)-(key|token)$|subscription-key/;

/** What stands for a caller whom nothing has identified. A cookie counts only where a guard may have read it. */
export function credentialOf(headers: IncomingHttpHeaders, isGuarded: boolean): string | undefined {
  if (headers.authorization) return `credential:${digest(headers.authorization)}`;
  const names = Object.keys(headers).filter((name) => name.length > 5 && API_KEY_HEADER.test(name));
  if (names.length > 0) return `key:${digest(JSON.stringify(names.toSorted().map((name) => headers[name])))}`;
  return isGuarded && headers.cookie ? `cookie:${digest(headers.cookie)}` : undefined;
}

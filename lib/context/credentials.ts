import type { IncomingHttpHeaders } from 'node:http';

const CREDENTIAL_HEADER = /auth|cookie|token|key|secret|passw|jwt|credential|signature|assertion|session/;

/** Whether any header's name suggests that it tells one caller from another. */
export function hasCredentials(headers: IncomingHttpHeaders): boolean {
  return Object.keys(headers).some((name) => name !== 'mcp-session-id' && CREDENTIAL_HEADER.test(name));
}

import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpStoredCall } from '../../core/extension-api.js';
import type { McpRequest } from '../../options/module-options.js';
import { TASK_FORMAT } from './task-state.js';

export const CREDENTIAL_HEADER: RegExp =
  /auth|cookie|token|key|secret|passw|jwt|credential|signature|assertion|session/;

/** Anything shorter is no credential, and may well be part of a name. */
const SHORTEST_TOKEN = 8;
const CREDENTIAL_FIELD = /(token|secret|passw(or)?d(_?hash)?|jwt|api_?key)$/i;
/** Without its id, a user would be mistaken for any user. */
const IDENTIFYING_FIELD = /^(id|sub|subject)$|Id$|_id$/;

/** What never changes about a task, in format 1. */
export interface TaskPayload extends Omit<McpStoredCall, 'name'> {
  readonly v: typeof TASK_FORMAT;
  readonly identity: Partial<McpRequest>;
}

export function writePayload(call: McpStoredCall, { request, auth }: McpConnection): string {
  const { info, capabilities, meta } = call.client;
  const { user, headers: all, ip } = request as McpRequest & { ip?: string };
  const plain = Object.entries(all).filter(([name]) => !CREDENTIAL_HEADER.test(name));
  const tokens = Object.entries(all).flatMap(([name, value]) =>
    CREDENTIAL_HEADER.test(name) ? tokensIn(name, String(value)) : [],
  );
  const payload: TaskPayload = {
    v: TASK_FORMAT,
    arguments: call.arguments,
    version: call.version,
    client: { info, capabilities, meta: withoutCredentials(meta, tokens) },
    identity: withoutCredentials({ user, auth, headers: Object.fromEntries(plain), ip }, tokens),
  };
  return JSON.stringify(payload);
}

function tokensIn(header: string, value: string): string[] {
  // Most cookies are preferences, which a user's fields may well repeat.
  const parts =
    header === 'cookie'
      ? value
          .split(';')
          .flatMap((cookie) =>
            CREDENTIAL_HEADER.test(cookie.split('=')[0]!.toLowerCase()) || cookie.includes('=eyJ')
              ? cookie.slice(cookie.indexOf('=') + 1)
              : [],
          )
      : value.trim().split(/\s+/).slice(-1);
  return parts.filter(({ length }) => length >= SHORTEST_TOKEN);
}

/** Guards often keep a token on the user, under any name. What `@Exclude()` hides from results is kept. */
function withoutCredentials(
  value: Record<string, unknown>,
  tokens: readonly string[],
): Record<string, unknown> {
  const json = JSON.stringify(value, (key, child: unknown) => {
    if (typeof child !== 'string') return typeof child === 'bigint' ? child.toString() : child;
    const isCredential =
      CREDENTIAL_FIELD.test(key) ||
      (!IDENTIFYING_FIELD.test(key) && tokens.some((token) => child.includes(token)));
    return isCredential ? undefined : child;
  });
  return JSON.parse(json) as Record<string, unknown>;
}

/** Enough of a request that code written for HTTP finds nothing, rather than crashes. */
export function requestOf({ identity }: TaskPayload): McpRequest {
  const headers = { ...identity.headers };
  const get = (name: string): unknown => headers[name.toLowerCase()];
  const standIn = {
    method: 'POST',
    url: '/',
    query: {},
    params: {},
    body: {},
    cookies: {},
    socket: {},
    get,
    header: get,
  };
  return { ...standIn, ...identity, headers };
}

import { type Client, NO_CHANNEL, standInRequest } from '../../context/exchange.js';
import { CREDENTIAL_HEADER } from '../../core/access.js';
import { type ClientRequest, pristineArguments } from '../../core/client-request.js';
import type { McpRequest } from '../../options/module-options.js';
import { type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import type { JsonObject } from '../../utils/json.js';
import { TASK_FORMAT } from './task-state.js';

/** Anything shorter is no credential, and may well be part of a name. */
const SHORTEST_TOKEN = 8;
const CREDENTIAL_FIELD = /(token|secret|passw(or)?d(_?hash)?|jwt|api_?key)$/i;
/** Without its id, a user would be mistaken for any user. */
const IDENTIFYING_FIELD = /^(id|sub|subject)$|Id$|_id$/;

/** What never changes about a task, in format 1. */
export interface TaskPayload {
  readonly v: typeof TASK_FORMAT;
  readonly arguments: unknown;
  readonly version: ProtocolVersion;
  readonly client: Pick<Client, 'info' | 'capabilities' | 'meta'>;
  readonly identity: Partial<McpRequest>;
}

export function writePayload(request: ClientRequest): string {
  const { exchange, revision, info, capabilities, meta } = request;
  const { user, headers: all, ip } = exchange.request as McpRequest & { ip?: string };
  const plain = Object.entries(all).filter(([name]) => !CREDENTIAL_HEADER.test(name));
  const tokens = Object.entries(all).flatMap(([name, value]) =>
    CREDENTIAL_HEADER.test(name) ? tokensIn(name, String(value)) : [],
  );
  const payload: TaskPayload = {
    v: TASK_FORMAT,
    arguments: pristineArguments(request),
    version: revision.version,
    client: { info, capabilities, meta: withoutCredentials(meta, tokens) },
    identity: withoutCredentials(
      { user, auth: exchange.auth, headers: Object.fromEntries(plain), ip },
      tokens,
    ),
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
function withoutCredentials(value: JsonObject, tokens: readonly string[]): JsonObject {
  const json = JSON.stringify(value, (key, child: unknown) => {
    if (typeof child !== 'string') return typeof child === 'bigint' ? child.toString() : child;
    const isCredential =
      CREDENTIAL_FIELD.test(key) ||
      (!IDENTIFYING_FIELD.test(key) && tokens.some((token) => child.includes(token)));
    return isCredential ? undefined : child;
  });
  return JSON.parse(json) as JsonObject;
}

/** The client as a worker sees it: nothing can be sent to it. */
export function clientOf({ version, client, identity }: TaskPayload): Client {
  return {
    ...client,
    revision: revisionOf(version),
    sessionId: undefined,
    logLevel: undefined,
    exchange: { source: '', channel: NO_CHANNEL, request: standInRequest(identity), auth: identity.auth },
  };
}

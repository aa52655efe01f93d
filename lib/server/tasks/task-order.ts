import { type Client, NO_CHANNEL, standInRequest } from '../../context/exchange.js';
import type { McpRequest } from '../../options/module-options.js';
import type { JsonObject } from '../../protocol/json.js';
import { type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import { toJsonValue } from '../../schema/json-value.js';
import { CREDENTIAL_HEADER } from '../access.js';
import { type ClientRequest, pristineArguments } from '../client-request.js';
import { TASK_FORMAT } from './task-state.js';

/** Anything shorter is no credential, and may well be part of a name. */
const SHORTEST_TOKEN = 8;

/** What never changes about a task, in format 1. */
export interface TaskOrder {
  readonly v: typeof TASK_FORMAT;
  readonly arguments: unknown;
  readonly version: ProtocolVersion;
  readonly client: Pick<Client, 'info' | 'capabilities' | 'meta'>;
  readonly identity: Partial<McpRequest>;
}

export function writeOrder(request: ClientRequest): string {
  const { exchange, revision, info, capabilities, meta } = request;
  const { user, headers: all, ip } = exchange.request as McpRequest & { ip?: string };
  const headers = Object.fromEntries(Object.entries(all).filter(([name]) => !CREDENTIAL_HEADER.test(name)));
  const token = all.authorization?.trim().split(/\s+/).at(-1) ?? '';
  // Guards often keep the token on the user, under any name.
  const withoutToken = (value: unknown): JsonObject =>
    JSON.parse(
      JSON.stringify(toJsonValue(value), (_key, child: unknown) =>
        typeof child === 'string' && token.length >= SHORTEST_TOKEN && child.includes(token)
          ? undefined
          : child,
      ),
    ) as JsonObject;
  const order: TaskOrder = {
    v: TASK_FORMAT,
    arguments: pristineArguments(request),
    version: revision.version,
    client: { info, capabilities, meta: withoutToken(meta) },
    identity: withoutToken({ user, auth: exchange.auth, headers, ip }),
  };
  return JSON.stringify(order);
}

/** The client as a worker sees it: nothing can be sent to it. */
export function clientOf({ version, client, identity }: TaskOrder): Client {
  return {
    ...client,
    revision: revisionOf(version),
    sessionId: undefined,
    logLevel: undefined,
    exchange: { source: '', channel: NO_CHANNEL, request: standInRequest(identity), auth: identity.auth },
  };
}

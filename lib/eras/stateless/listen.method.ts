import type { ClientRequest } from '../../core/client-request.js';
import { type Subscriptions, LIST_NAMES, Listener } from '../../core/subscriptions.js';
import { type ClientFeature, requireFeatures } from '../../protocol/client-features.js';
import { McpException } from '../../protocol/exceptions.js';
import { LIMITS } from '../../protocol/limits.js';
import { joinMembers, notificationMessage } from '../../protocol/messages.js';
import { invalidParams, invalidRequest, ProtocolError } from '../../protocol/protocol-errors.js';
import { META } from '../../protocol/revisions.js';
import type { MethodResult } from '../../protocol/wire-types.js';
import { isJsonObject, type JsonObject, membersOf } from '../../utils/json.js';

/** One list in the filter of `subscriptions/listen`. */
export interface Watchable {
  readonly field: string;
  readonly requires?: readonly ClientFeature[];
  topicOf(key: string): string;
  /** Throws if the caller may not watch it. */
  authorize(request: ClientRequest, key: string): Promise<unknown>;
  /** Tells a new listener how things stand. */
  greet?(listener: Listener, key: string): void;
}

/** `subscriptions/listen`: acknowledges what the caller may have, and streams it until either side ends. */
export class ListenMethod {
  constructor(
    private readonly subscriptions: Subscriptions,
    private readonly watchables: readonly Watchable[],
  ) {}

  async listen(request: ClientRequest): Promise<MethodResult> {
    const { id, params, exchange } = request;
    const { channel } = exchange;
    const filter = params.notifications;
    if (!isJsonObject(filter)) throw invalidParams('"notifications" must be an object');
    if (!channel.canStream)
      throw invalidRequest('subscriptions/listen needs a client that accepts text/event-stream', 406);
    const topics: string[] = LIST_NAMES.filter((list) => filter[`${list}ListChanged`] === true);
    const granted: JsonObject = Object.fromEntries(topics.map((list) => [`${list}ListChanged`, true]));
    for (const watchable of this.watchables) {
      if (filter[watchable.field] == null) continue;
      requireFeatures(request, watchable.requires ?? []);
      const keys = await grant(request, watchable, filter[watchable.field]);
      granted[watchable.field] = keys;
      topics.push(...keys.map(watchable.topicOf));
    }
    const tag = `"${META.subscriptionId}":${id}`;
    const listener = new Listener((method, members) =>
      channel.send(notificationMessage(method, joinMembers(`"_meta":{${tag}}`, members))),
    );
    const ended = this.subscriptions.hold(listener, exchange, topics);
    listener.deliver('notifications/subscriptions/acknowledged', membersOf({ notifications: granted }));
    for (const { field, greet } of this.watchables)
      for (const key of (granted[field] ?? []) as string[]) greet?.(listener, key);
    await ended;
    return { members: '', metaMembers: tag };
  }
}

async function grant(request: ClientRequest, watchable: Watchable, asked: unknown): Promise<string[]> {
  if (!Array.isArray(asked) || asked.some((key) => typeof key !== 'string'))
    throw invalidParams(`"${watchable.field}" must be an array of strings`);
  if (asked.length > LIMITS.subscriptionsPerClient)
    throw invalidParams(`Too many subscriptions: the limit is ${LIMITS.subscriptionsPerClient}`);
  const granted: string[] = [];
  for (const key of new Set(asked as string[])) {
    try {
      await watchable.authorize(request, key);
      granted.push(key);
    } catch (error) {
      // What is unknown or denied is left out of the acknowledgement. What the client can mend is reported.
      if (!(error instanceof McpException) || (error instanceof ProtocolError && error.status !== 200))
        throw error;
    }
  }
  return granted;
}

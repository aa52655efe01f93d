import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClientRequest } from '../../core/client-request.js';
import type { McpHooks, McpSubscription } from '../../core/extension-api.js';
import type { Extensions } from '../../core/extensions.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import { rejectionOf } from '../../core/reply.js';
import { LIST_NAMES, Listener, type Subscriptions, uriTopic } from '../../core/subscriptions.js';
import { encodeObject, notificationMessage, RawJson } from '../../protocol/encoding.js';
import { McpException } from '../../protocol/exceptions.js';
import { LIMITS } from '../../protocol/limits.js';
import { invalidParams, invalidRequest } from '../../protocol/protocol-errors.js';
import { META } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../../utils/json.js';

type Topic = NonNullable<McpHooks['topics']>[string];

/** `subscriptions/listen`: acknowledges what the caller may have, and streams it until either side ends. */
export class ListenMethod {
  constructor(
    private readonly subscriptions: Subscriptions,
    private readonly calls: CallMethods,
    private readonly extensions: Extensions,
  ) {}

  async listen(request: ClientRequest): Promise<McpResult> {
    const { id, params, exchange, connection } = request;
    const filter = params.notifications;
    if (!isJsonObject(filter)) throw invalidParams('"notifications" must be an object');
    if (!exchange.channel.canStream)
      throw invalidRequest(
        'subscriptions/listen needs a client that accepts text/event-stream',
        'unacceptable',
      );
    const _meta = { [META.subscriptionId]: new RawJson(id) };
    const tag = encodeObject(_meta);
    const listener = new Listener((method, fields) =>
      exchange.channel.send(notificationMessage(method, { ...fields, _meta: tag })),
    );
    const topics: string[] = LIST_NAMES.filter((list) => filter[`${list}ListChanged`] === true);
    const granted: JsonObject = Object.fromEntries(topics.map((list) => [`${list}ListChanged`, true]));
    const resourceSubscriptions: Topic = async ({ key }) => {
      await this.calls.authorizeSubscription(request, key);
      topics.push(uriTopic(key));
    };
    let early: [string, JsonObject][] | undefined = [];
    const cleanUps: (() => void)[] = [];
    const stream: Omit<McpSubscription, 'key'> = {
      connection,
      notify: (method, fields) =>
        void (early ? early.push([method, fields]) : listener.deliver(method, fields)),
      onClose: (cleanUp) => void cleanUps.push(cleanUp),
    };
    try {
      const added = this.extensions.all.flatMap(({ hooks }) => Object.entries(hooks.topics ?? {}));
      for (const [field, topic] of [...added, ['resourceSubscriptions', resourceSubscriptions] as const])
        if (filter[field] != null)
          granted[field] = await grant(field, filter[field], (key) => topic({ ...stream, key }));
      const ended = this.subscriptions.hold(listener, exchange, topics);
      listener.deliver('notifications/subscriptions/acknowledged', { notifications: granted });
      for (const [method, fields] of early) listener.deliver(method, fields);
      early = undefined;
      await ended;
    } finally {
      for (const cleanUp of cleanUps) cleanUp();
    }
    return { _meta };
  }
}

async function grant(field: string, asked: unknown, subscribe: (key: string) => unknown): Promise<string[]> {
  if (!Array.isArray(asked) || asked.some((key) => typeof key !== 'string'))
    throw invalidParams(`"${field}" must be an array of strings`);
  if (asked.length > LIMITS.subscriptionsPerClient)
    throw invalidParams(`Too many subscriptions: the limit is ${LIMITS.subscriptionsPerClient}`);
  const granted: string[] = [];
  for (const key of new Set(asked as string[])) {
    // A thousand checks in one turn would keep other clients waiting.
    await nextTurn();
    try {
      await subscribe(key);
      granted.push(key);
    } catch (error) {
      // What is unknown or denied is left out of the acknowledgement. What the client can mend is reported.
      if (!(error instanceof McpException) || rejectionOf(error)) throw error;
    }
  }
  return granted;
}

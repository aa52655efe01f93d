import { AsyncResource } from 'node:async_hooks';
import { type Channel, type Link, standInRequest } from '../context/exchange.js';
import { errorReply, type Reply } from '../core/reply.js';
import type { McpRequest } from '../options/module-options.js';
import {
  checkValueCount,
  identifierText,
  type Incoming,
  parseJson,
  readMessages,
} from '../protocol/messages.js';
import { isStateless, type McpServer } from '../server/mcp-server.js';
import { ActiveSet } from '../utils/active-set.js';
import { after } from '../utils/maybe-promise.js';

/** Where a link's messages go. An expendable one may be dropped if the client is not reading. */
export type Outlet = (message: string, isExpendable: boolean) => void;

const NOTIFICATION_START = '{"jsonrpc":"2.0","method"';

class LinkChannel implements Channel {
  readonly canStream = true;
  isClosed = false;
  isCancelled = false;
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly outlet: Outlet,
    readonly message?: Incoming,
  ) {}

  send(message: string): void {
    if (!this.isCancelled) this.outlet(message, message.startsWith(NOTIFICATION_START));
  }

  finish({ body }: Reply): void {
    // No notification is answered, not even with an error.
    const isAnswerable = this.message?.type !== 'notification' && this.message?.type !== 'response';
    if (body !== undefined && isAnswerable && !this.isCancelled) this.outlet(body, false);
  }

  onClose(listener: () => void): void {
    if (this.isClosed) listener();
    else this.listeners.push(listener);
  }

  close(): void {
    this.isClosed = true;
    for (const listener of this.listeners.splice(0)) listener();
  }
}

/** One client whose requests share a two-way channel, as over stdio. They are served concurrently. */
export class MessageLink {
  private readonly link: Link & { channel: LinkChannel };
  private readonly pending = new ActiveSet<{ channel: LinkChannel; replied: Promise<void> }>();

  constructor(
    private readonly server: McpServer,
    private readonly outlet: Outlet,
    private readonly identity: Partial<McpRequest> = {},
  ) {
    this.link = { channel: new LinkChannel(outlet) };
  }

  receive(source: string): void {
    let received: Incoming | Incoming[];
    try {
      checkValueCount(source, this.server.settings.maxBodyValues);
      received = readMessages(parseJson(source), source);
    } catch (error) {
      return this.refuse(error);
    }
    const message = Array.isArray(received) ? undefined : received;
    const channel = new LinkChannel(this.outlet, message);
    const request = standInRequest(this.identity);
    const exchange = { source, channel, request, auth: request.auth, link: this.link };
    // What a guard stores with `AsyncLocalStorage.enterWith` must not reach the next message.
    const reply = new AsyncResource('McpMessage').runInAsyncScope(() =>
      this.server.receive(received, exchange),
    );
    const replied = after(reply, (settled) => channel.finish(settled));
    if (replied) void replied.then(this.pending.add({ channel, replied }));
    if (message?.type === 'notification' && message.method === 'notifications/cancelled') {
      this.cancel(identifierText(message.params.requestId, 'requestId', source));
    }
  }

  refuse(error: unknown): void {
    this.outlet(errorReply(undefined, error).body!, false);
  }

  /** The client will send no more: ends what waits for it, and resolves once every reply is out. */
  async end(): Promise<void> {
    const pending = this.pending.values();
    for (const { channel } of pending) {
      const { message } = channel;
      // To a stateless call a closed channel means cancellation. To the others it means that no answer will come.
      if (
        message?.type !== 'request' ||
        message.method === 'subscriptions/listen' ||
        !isStateless(message, {})
      )
        channel.close();
    }
    await Promise.all(pending.map(({ replied }) => replied));
    this.link.channel.close();
  }

  /** A stateless request is cancelled by closing its channel, which here is not a stream of its own. */
  private cancel(id: string | undefined): void {
    for (const { channel } of this.pending.values()) {
      const { message } = channel;
      if (message?.type !== 'request' || message.id !== id || !isStateless(message, {})) continue;
      channel.isCancelled = true;
      channel.close();
    }
  }
}

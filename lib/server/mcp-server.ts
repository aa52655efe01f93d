import { ServiceUnavailableException } from '@nestjs/common';
import type { AmbientCall } from '../context/framework-types.js';
import { Access } from '../core/access.js';
import { CallExecutor } from '../core/call-executor.js';
import { Catalog } from '../core/catalog.js';
import { type Delivery, metaOf, type Observer, type Reply } from '../core/client-request.js';
import { EndpointPolicy } from '../core/endpoint-policy.js';
import { McpNotifier } from '../core/mcp-notifier.js';
import { CallMethods } from '../core/methods/call.methods.js';
import { CompleteMethod } from '../core/methods/complete.method.js';
import { ListMethod } from '../core/methods/list.method.js';
import { sharedMethods } from '../core/methods/methods.js';
import { errorReply } from '../core/reply.js';
import { Subscriptions, uriTopic } from '../core/subscriptions.js';
import { SessionAnswerRouter } from '../eras/session/answer-router.js';
import { SessionEra } from '../eras/session/session-era.js';
import { sessionMethods } from '../eras/session/session-methods.js';
import { Sessions } from '../eras/session/sessions.js';
import { ContinuationRelay } from '../eras/stateless/continuation-relay.js';
import { ListenMethod } from '../eras/stateless/listen.method.js';
import { RoundTrips } from '../eras/stateless/stateless-asking.js';
import { StatelessEra } from '../eras/stateless/stateless-era.js';
import { Tasks } from '../extensions/tasks/tasks.extension.js';
import { Continuations } from '../interactions/continuations.js';
import type { Settings } from '../options/settings.js';
import type { Incoming } from '../protocol/messages.js';
import { batchesRefused, internalError, shuttingDown } from '../protocol/protocol-errors.js';
import { META, REVISIONS } from '../protocol/revisions.js';
import { Bus } from '../store/bus.js';
import { MemoryMcpStore } from '../store/memory.store.js';
import type { McpServerStore } from '../store/store.contract.js';
import { logFailure } from '../utils/logging.js';
import { type MaybePromise, recover } from '../utils/maybe-promise.js';

export function isStateless(message: Incoming, { headers }: Pick<Delivery, 'headers'>): boolean {
  if ('params' in message && metaOf(message.params)[META.protocolVersion] != null) return true;
  const header = headers?.['mcp-protocol-version'];
  if (!header) return false;
  const era = REVISIONS.get(header)?.era;
  return message.type === 'request' && message.method === 'initialize'
    ? era === 'stateless'
    : era !== 'session';
}

/** One MCP server, without a transport: it takes parsed messages and gives each to its era. */
export class McpServer {
  readonly catalog: Catalog = new Catalog();
  readonly access: Access;
  readonly notifier: McpNotifier;
  readonly sessionEra: SessionEra;
  readonly store: McpServerStore;
  readonly subscriptions: Subscriptions;
  readonly continuations: Continuations;
  readonly tasks: Tasks;
  isClosing = false;
  observe: Observer | undefined = undefined;
  private readonly statelessEra: StatelessEra;
  private readonly bus: Bus;
  private readonly executor: CallExecutor;
  private readonly sessions: Sessions;
  private readonly answerRouter: SessionAnswerRouter;

  constructor(
    readonly settings: Settings,
    ambient: AmbientCall,
  ) {
    const provider = settings.store ?? new MemoryMcpStore();
    const { catalog } = this;
    const store = (this.store = provider.open(settings.serverId, settings));
    const bus = (this.bus = new Bus(store, provider.isShared, (error) =>
      logFailure('A message from another instance failed', error),
    ));
    const subscriptions = (this.subscriptions = new Subscriptions(settings.maxStreams));
    const access = (this.access = new Access(settings));
    const executor = (this.executor = new CallExecutor(
      access,
      new EndpointPolicy(settings, access),
      ambient,
    ));
    const calls = new CallMethods(settings, catalog, access, executor);
    const shared = sharedMethods(
      new ListMethod(settings, catalog, access),
      calls,
      new CompleteMethod(catalog, access, executor),
    );
    catalog.onChange = (kind) => subscriptions.listChanged(kind);
    this.notifier = new McpNotifier(bus, subscriptions);

    const sessions = (this.sessions = new Sessions(settings, store, bus, subscriptions));
    this.answerRouter = new SessionAnswerRouter(bus, store, sessions.streams);
    sessions.onLost = (sessionId) => this.answerRouter.abandon(sessionId);
    this.sessionEra = new SessionEra(
      settings,
      new Map([...shared, ...sessionMethods(sessions, calls)]),
      store,
      access,
      sessions,
      this.answerRouter,
    );

    const continuations = (this.continuations = new Continuations(settings, bus.instanceId));
    const relay = new ContinuationRelay(bus, continuations, executor);
    const roundTrips = new RoundTrips(settings, store, continuations, (ticket, round, responses) =>
      relay.resume(ticket, round, responses),
    );
    const tasks = (this.tasks = new Tasks(settings, catalog, access, calls, executor, subscriptions));
    const listening = new ListenMethod(subscriptions, [
      tasks.watchable,
      {
        field: 'resourceSubscriptions',
        topicOf: uriTopic,
        authorize: (request, uri) => calls.authorizeSubscription(request, uri),
      },
    ]);
    this.statelessEra = new StatelessEra(
      settings,
      [...shared, ...tasks.methods, ['subscriptions/listen', (request) => listening.listen(request)]],
      access,
      roundTrips,
      tasks.requests,
    );
  }

  start(): Promise<void> {
    return this.bus.start();
  }

  /** Never fails. */
  handle(message: Incoming | Incoming[], delivery: Delivery): MaybePromise<Reply> {
    if (Array.isArray(message))
      return this.handleBatch(message, delivery).catch((error: unknown) => errorReply(undefined, error));
    return this.observe && message.type === 'request'
      ? this.observe(message, delivery, () => this.serve(message, delivery))
      : this.serve(message, delivery);
  }

  serves(method: string): boolean {
    return (
      method === 'initialize' || this.sessionEra.methods.has(method) || this.statelessEra.methods.has(method)
    );
  }

  completeElicitation(elicitationId: string): Promise<void> {
    // It may be called inside a tool, where a 503 would tell a proxy that the tool has not run.
    return this.answerRouter.complete(elicitationId).catch((cause: unknown) => {
      throw new ServiceUnavailableException('The MCP store is not available', { cause });
    });
  }

  /** Ends the streams, lets running calls finish for a bounded time, and gives the rest an error. */
  async close(): Promise<void> {
    if (this.isClosing) return;
    this.isClosing = true;
    // Not a 503: these calls have run in part, so nothing should send them again by itself.
    const reason = internalError('The server is shutting down');
    this.subscriptions.close();
    this.tasks.stop(reason);
    await this.executor.drain(this.settings.shutdownTimeout, reason);
    this.continuations.abortSuspended(reason);
    this.sessions.close();
    // The last replies are written in this turn.
    await new Promise(setImmediate);
    await this.tasks.close();
    await this.store.close();
  }

  private serve(message: Incoming, delivery: Delivery): MaybePromise<Reply> {
    if (message.type === 'malformed') return errorReply(message.id, message.error);
    const id = message.type === 'request' ? message.id : undefined;
    // Answers and cancellations still reach the calls that are finishing.
    if (this.isClosing && id !== undefined) return errorReply(id, shuttingDown());
    const era = isStateless(message, delivery) ? this.statelessEra : this.sessionEra;
    return recover(
      () => era.handle(message, delivery),
      (error) => errorReply(id, error),
    );
  }

  private async handleBatch(messages: Incoming[], delivery: Delivery): Promise<Reply> {
    if (this.isClosing) throw shuttingDown();
    if (messages.some((message) => isStateless(message, delivery))) throw batchesRefused();
    return this.sessionEra.handleBatch(messages, delivery, this.observe);
  }
}

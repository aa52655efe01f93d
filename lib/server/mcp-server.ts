import type { Exchange } from '../context/exchange.js';
import type { AmbientCall } from '../context/framework-types.js';
import { Access } from '../core/access.js';
import { CallExecutor } from '../core/call-executor.js';
import { Catalog } from '../core/catalog.js';
import { metaOf } from '../core/client-request.js';
import type { Definition } from '../core/definition.js';
import { Dispatcher, type Method } from '../core/dispatcher.js';
import { EndpointPolicy } from '../core/endpoint-policy.js';
import type { McpServerHandle } from '../core/extension-api.js';
import { Extensions } from '../core/extensions.js';
import { McpNotifier } from '../core/mcp-notifier.js';
import { CallMethods } from '../core/methods/call.methods.js';
import { CompleteMethod } from '../core/methods/complete.method.js';
import { ListMethod } from '../core/methods/list.method.js';
import { DEFINITION_METHODS, sharedMethods } from '../core/methods/methods.js';
import { NestedCalls } from '../core/nested-calls.js';
import { errorReply, type Reply } from '../core/reply.js';
import { StoredCalls } from '../core/stored-calls.js';
import { Subscriptions } from '../core/subscriptions.js';
import { MethodTable } from '../eras/method-table.js';
import { SessionAnswerRouter } from '../eras/session/answer-router.js';
import { initializeMethod } from '../eras/session/handshake.js';
import { SessionEra } from '../eras/session/session-era.js';
import { sessionMethods } from '../eras/session/session-methods.js';
import { SessionStreams } from '../eras/session/session-streams.js';
import { Sessions } from '../eras/session/sessions.js';
import { ContinuationRelay } from '../eras/stateless/continuation-relay.js';
import { headerParamsOf } from '../eras/stateless/header-params.js';
import { ListenMethod } from '../eras/stateless/listen.method.js';
import { SingleUseStates } from '../eras/stateless/single-use-states.js';
import { StatelessAsking } from '../eras/stateless/stateless-asking.js';
import { discoverMethod, StatelessEra } from '../eras/stateless/stateless-era.js';
import { Continuations } from '../interactions/continuations.js';
import { StateSeal } from '../interactions/state-seal.js';
import type { McpCounted } from '../options/module-options.js';
import type { Settings } from '../options/settings.js';
import type { Incoming } from '../protocol/messages.js';
import { batchesRefused, internalError, invalidRequest, shuttingDown } from '../protocol/protocol-errors.js';
import { META, REVISIONS } from '../protocol/revisions.js';
import { Bus, type BusEvent } from '../store/bus.js';
import { Capacity } from '../store/capacity.js';
import { MemoryMcpStore } from '../store/memory.store.js';
import type { McpServerStore } from '../store/store.contract.js';
import { logFailure } from '../utils/logging.js';
import { type MaybePromise, recover } from '../utils/maybe-promise.js';

/** Whose guards a message must pass. */
export type MessageScope = 'definition' | 'follow-up' | 'endpoint';

export function isStateless(message: Incoming, { headers }: Pick<Exchange, 'headers'>): boolean {
  if ('params' in message && metaOf(message.params)[META.protocolVersion] != null) return true;
  const header = headers?.['mcp-protocol-version'];
  if (!header) return false;
  const era = REVISIONS.get(header)?.era;
  return message.type === 'request' && message.method === 'initialize'
    ? era === 'stateless'
    : era !== 'session';
}

/** One MCP server, without a transport: it builds the parts, and gives each message to its era. */
export class McpServer {
  readonly extensions: Extensions = new Extensions();
  readonly capacity: Capacity;
  readonly catalog: Catalog;
  readonly access: Access;
  readonly notifier: McpNotifier;
  readonly sessionEra: SessionEra;
  readonly nestedCalls: NestedCalls;
  readonly handle: McpServerHandle;
  private readonly revoked: BusEvent<string>;
  private readonly statelessEra: StatelessEra;
  private readonly dispatcher: Dispatcher;
  readonly store: McpServerStore;
  /** Ends a principal's notification streams, whose clients then show their tokens again. */
  readonly streamsRevoked: BusEvent<string>;
  private readonly bus: Bus;
  private readonly subscriptions: Subscriptions;
  private readonly continuations: Continuations;
  private readonly executor: CallExecutor;
  private readonly sessions: Sessions;
  private readonly answerRouter: SessionAnswerRouter;

  constructor(
    readonly settings: Settings,
    ambient: AmbientCall,
    hasGlobalGuards: () => boolean,
  ) {
    const { extensions } = this;
    const capacity = (this.capacity = new Capacity(settings.maxMemoryBytes));
    this.dispatcher = new Dispatcher(extensions, settings.maxResultBytes);
    const provider = settings.store ?? new MemoryMcpStore();
    const store = (this.store = provider.open(settings.serverId, {
      maxSessions: settings.maxSessions,
      sessionIdleTimeout: settings.sessionIdleTimeout,
      memory: capacity.memory,
    }));
    const bus = (this.bus = new Bus(store, provider.isShared, (error) =>
      logFailure('A message from another instance failed', error),
    ));
    const access = (this.access = new Access(settings, hasGlobalGuards));
    const subscriptions = (this.subscriptions = new Subscriptions(settings, capacity, access));
    const catalog = (this.catalog = new Catalog((kind) => subscriptions.listChanged(kind)));

    const executor = (this.executor = new CallExecutor(
      access,
      new EndpointPolicy(settings, access),
      extensions,
      ambient,
    ));
    const calls = new CallMethods(settings, catalog, access, executor, extensions);
    const lists = new ListMethod(settings, catalog, access, extensions);
    const shared = sharedMethods(lists, calls, new CompleteMethod(catalog, access, executor));
    this.notifier = new McpNotifier(bus, subscriptions);
    this.nestedCalls = new NestedCalls(catalog, access, calls, executor);

    const streams = new SessionStreams(subscriptions, bus);
    const answerRouter = (this.answerRouter = new SessionAnswerRouter(bus, store, streams));
    const sessions = (this.sessions = new Sessions(
      settings,
      store,
      bus,
      streams,
      answerRouter,
      capacity.cap('maxSessions', settings.maxSessions),
      extensions,
    ));
    const ofSessions: [string, Method][] = [
      ...shared,
      ...sessionMethods(sessions, calls),
      ['initialize', initializeMethod(settings, sessions, access, extensions)],
    ];
    this.sessionEra = new SessionEra(
      settings,
      new MethodTable('session', ofSessions, extensions, calls),
      store,
      access,
      sessions,
      answerRouter,
    );

    const continuations = (this.continuations = new Continuations(settings, bus.instanceId, capacity));
    const seal = new StateSeal(settings.requestStateSecret);
    const asking = new StatelessAsking(
      settings,
      new SingleUseStates(store, provider.isShared),
      continuations,
      new ContinuationRelay(bus, continuations, executor),
      seal,
    );
    const listening = new ListenMethod(subscriptions, calls, extensions);
    const stateless: [string, Method][] = [
      ...shared,
      ['server/discover', discoverMethod(settings, access, extensions)],
      ['subscriptions/listen', (request) => listening.listen(request)],
    ];
    this.statelessEra = new StatelessEra(
      settings,
      new MethodTable('stateless', stateless, extensions, calls),
      access,
      asking,
    );

    this.revoked = bus.define('principal-revoked', (principal: string) => {
      const reason = invalidRequest("The caller's access has been revoked", 'forbidden');
      subscriptions.endAllOf(principal);
      continuations.abortSuspended(reason, principal);
      executor.abortAllOf(principal, reason);
    });

    this.streamsRevoked = bus.define('streams-revoked', (principal: string) =>
      subscriptions.endAllOf(principal),
    );
    const stored = new StoredCalls(settings, catalog, access, calls, executor);
    this.handle = {
      id: settings.serverId,
      serves: (method) => this.serves(method),
      getDefinition: (kind, key) => catalog.get(kind, key)?.info,
      getDefinitions: (kind) => catalog.infosOf(kind),
      describe: (definition, connection) => lists.describe(definition, connection?.client),
      count: async (what) => this.count(what),
      memory: capacity.memory,
      cap: (name, limit) => capacity.cap(name, limit),
      capCounts: () =>
        Object.fromEntries([...capacity.caps].map(([name, { counts }]) => [name, { ...counts }])),
      seal: (content, binding) => seal.seal(content, binding),
      open: (sealed, binding) => seal.open(sealed, binding),
      authorize: async (call, connection) => stored.authorize(call, connection),
      run: (call, state, options) => stored.run(call, state, options),
      answer: (state, responses) => stored.answer(state, responses),
    };
  }

  get isClosing(): boolean {
    return this.dispatcher.isClosing;
  }

  /** Never fails. */
  receive(message: Incoming | Incoming[], exchange: Exchange): MaybePromise<Reply> {
    if (Array.isArray(message))
      return this.receiveBatch(message, exchange).catch((error: unknown) => errorReply(undefined, error));
    if (message.type === 'malformed') return errorReply(message.id, message.error);
    const era = isStateless(message, exchange) ? this.statelessEra : this.sessionEra;
    if (message.type === 'request') return this.dispatcher.dispatch(era, message, exchange);
    const accept = (): MaybePromise<Reply> => era.accept(message, exchange);
    return recover(
      () => exchange.endpoint?.protect(accept) ?? accept(),
      (error) => errorReply(undefined, error),
    );
  }

  scopeOf(message: Incoming | Incoming[]): MessageScope {
    if (Array.isArray(message) || message.type === 'malformed') return 'endpoint';
    if (message.type === 'response' || message.method === 'notifications/cancelled') return 'follow-up';
    if (message.type !== 'request') return 'endpoint';
    const added = this.extensions.methods.get(message.method)?.definition;
    if (added?.options.isFollowUp) return 'follow-up';
    return added || DEFINITION_METHODS.has(message.method) ? 'definition' : 'endpoint';
  }

  serves(method: string): boolean {
    return !!(this.sessionEra.methods.get(method) ?? this.statelessEra.methods.get(method));
  }

  /** Throws every mistake that an era or an extension finds in a definition. */
  add(definition: Definition): void {
    if (definition.kind === 'tool') headerParamsOf(definition.invoker.input.jsonSchema);
    this.catalog.add(this.extensions.amend(definition, this.handle));
  }

  completeElicitation(elicitationId: string): Promise<void> {
    return this.answerRouter.complete(elicitationId);
  }

  async revoke(principal: string): Promise<void> {
    await this.revoked.broadcast(principal);
    await this.sessions.endAllOf(principal);
    for (const { hooks } of this.extensions.all) await hooks.onRevoke?.(principal, this.handle);
  }

  isListening(): Promise<boolean> {
    return this.bus.isListening();
  }

  connect(): Promise<void> {
    return this.bus.start();
  }

  async startExtensions(): Promise<void> {
    for (const { hooks } of this.extensions.all) await hooks.onStart?.(this.handle);
  }

  /** Ends the streams, lets running calls finish for a bounded time, and gives the rest an error. */
  async close(): Promise<void> {
    if (this.isClosing) return;
    this.dispatcher.isClosing = true;
    // Not a 503: these calls have run in part, so nothing should send them again by itself.
    const reason = internalError('The server is shutting down');
    this.subscriptions.close();
    this.sessionEra.close();
    const drained = this.executor.drain(this.settings.shutdownTimeout, reason);
    const stopping = this.extensions.all.map(async ({ hooks }) => hooks.onStop?.(this.handle, drained));
    const stopped = stopping.map((each) =>
      each.catch((error: unknown) => logFailure('An extension failed to stop', error)),
    );
    await drained;
    this.continuations.abortSuspended(reason);
    this.sessions.close();
    // The last replies are written in this turn.
    await new Promise(setImmediate);
    await Promise.all(stopped);
    await this.store.close();
  }

  private count(what: McpCounted): MaybePromise<number> {
    if (what === 'sessions') return this.store.countSessions();
    const { used, limit } = this.capacity.memory;
    const own: Partial<Record<McpCounted, number>> = {
      streams: this.subscriptions.size,
      continuations: this.continuations.size,
      memoryBytes: Math.round(used),
      maxMemoryBytes: limit,
    };
    return own[what] ?? this.extensions.all.map(({ hooks }) => hooks.count?.(what)).find(Boolean) ?? 0;
  }

  private async receiveBatch(messages: Incoming[], exchange: Exchange): Promise<Reply> {
    if (this.isClosing) throw shuttingDown();
    if (messages.some((message) => isStateless(message, exchange))) throw batchesRefused();
    return this.sessionEra.serveBatch(messages, exchange, (message, shared) => this.receive(message, shared));
  }
}

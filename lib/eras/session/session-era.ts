import type { Exchange } from '../../context/exchange.js';
import { type Access, ANONYMOUS } from '../../core/access.js';
import { type AskingStrategy, ClientRequest, metaOf, readClientInfo } from '../../core/client-request.js';
import type { Codec, Method } from '../../core/dispatcher.js';
import { ACCEPTED, errorReply, NO_REPLY, type Reply, resultTooLarge } from '../../core/reply.js';
import { LiveConversation } from '../../interactions/live.conversation.js';
import type { Settings } from '../../options/settings.js';
import { resultMessage } from '../../protocol/encoding.js';
import { McpErrorCode } from '../../protocol/exceptions.js';
import {
  identifierText,
  type Incoming,
  type IncomingNotification,
  type IncomingRequest,
  type IncomingResponse,
} from '../../protocol/messages.js';
import {
  batchesRefused,
  invalidRequest,
  methodNotFound,
  MissingCapabilityError,
  ProtocolError,
} from '../../protocol/protocol-errors.js';
import { META, type ProtocolVersion, revisionOf, REVISIONS } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { toolError } from '../../results/tool-results.js';
import type { McpServerStore, McpSessionRecord } from '../../store/store.contract.js';
import { isJsonObject } from '../../utils/json.js';
import { after, type MaybePromise } from '../../utils/maybe-promise.js';
import type { MethodTable } from '../method-table.js';
import { ownTurn } from '../../utils/own-turn.js';
import { unsupportedVersion } from '../server-identity.js';
import { AnswerRetries } from './answer-retries.js';
import type { SessionAnswerRouter } from './answer-router.js';
import { pathMarkOf, sessionVersionsOf } from './handshake.js';
import type { Sessions } from './sessions.js';

/** A throwaway session has no id. */
type Session = Omit<McpSessionRecord, 'id' | 'principal'> & { readonly id?: string };

/** The messages of a batch share a session, which is looked up once. */
type SessionExchange = Exchange & { readonly batchSession?: Session };

/** What the specification says to assume of a request without a version header. */
const HEADERLESS_VERSION = '2025-03-26';
const LONGEST_SESSION_ID = 128;

/** 2024-11-05 to 2025-11-25: finds the session of each message, and speaks its revision. */
export class SessionEra implements Codec {
  private readonly versions: readonly ProtocolVersion[];
  private readonly answers: AnswerRetries;
  private readonly asking: AskingStrategy;

  constructor(
    private readonly settings: Settings,
    readonly methods: MethodTable,
    private readonly store: McpServerStore,
    private readonly access: Access,
    private readonly sessions: Sessions,
    private readonly answerRouter: SessionAnswerRouter,
  ) {
    this.versions = sessionVersionsOf(settings);
    this.answers = new AnswerRetries(settings);
    this.asking = {
      execute: (execution) =>
        after(execution.validate(), () =>
          execution.runOrConverse((run) =>
            new LiveConversation(execution.call, settings, answerRouter).execute(run),
          ),
        ),
    };
  }

  get issuesSessions(): boolean {
    return this.settings.sessions && this.versions.length > 0;
  }

  decode(message: IncomingRequest, exchange: SessionExchange): ClientRequest {
    const named = REVISIONS.get(
      exchange.headers?.['mcp-protocol-version'] ?? exchange.link?.session?.protocolVersion,
    );
    const description = {
      revision: named ?? revisionOf(HEADERLESS_VERSION),
      info: undefined,
      capabilities: {},
    };
    return new ClientRequest(message, exchange, description, this.access, this.asking);
  }

  open(request: ClientRequest): MaybePromise<Method> {
    const exchange: SessionExchange = request.exchange;
    const isHandshake = request.method === 'initialize';
    if (isHandshake && exchange.batchSession) throw invalidRequest('initialize must not be part of a batch');
    request.isFollowUp = !!this.methods.ofExtension(request.method)?.options.isFollowUp;
    // Nothing of a stored session is touched before guards have said who is calling.
    const waits = exchange.endpoint?.isDeferred && this.namesSession(exchange);
    request.identify = waits ? () => this.join(request) : undefined;
    return after(waits || isHandshake ? undefined : this.join(request), () => {
      const method = this.methods.get(request.method);
      if (!method) throw methodNotFound(request.method);
      return method;
    });
  }

  translateError({ method }: ClientRequest, error: unknown): McpResult {
    if (!(error instanceof MissingCapabilityError)) throw error;
    // These revisions have no code for it.
    if (method === 'tools/call') return toolError(error.message);
    throw new ProtocolError(McpErrorCode.InvalidRequest, error.message);
  }

  encode({ id, method, sessionId }: ClientRequest, result: McpResult): Reply {
    return {
      outcome: 'answered',
      body: resultMessage(id, result),
      issuedId: method === 'initialize' ? sessionId : undefined,
    };
  }

  /** Takes a notification or an answer. */
  accept(message: IncomingNotification | IncomingResponse, exchange: SessionExchange): Promise<Reply> {
    const deliver = async (): Promise<Reply> => {
      const { id: sessionId } = await this.sessionOf(exchange, message);
      if (sessionId === undefined) return ACCEPTED;
      exchange.endpoint?.markCounted();
      if (message.type === 'response') await this.answerRouter.answer(sessionId, message);
      else if (message.method === 'notifications/cancelled') {
        const requestId = identifierText(message.params.requestId, 'requestId', exchange.source);
        if (requestId !== undefined) await this.sessions.calls.cancel({ sessionId, requestId });
      }
      return ACCEPTED;
    };
    return message.type === 'response' ? this.answers.attempt(exchange.source, deliver) : deliver();
  }

  /** `serve` takes each message as if it had come alone. */
  async serveBatch(
    messages: Incoming[],
    exchange: Exchange,
    serve: (message: Incoming, exchange: Exchange) => MaybePromise<Reply>,
  ): Promise<Reply> {
    if (messages.length === 0) throw invalidRequest('A batch must not be empty');
    const batchSession = await this.sessionOf(exchange, messages[0]!);
    if (!revisionOf(batchSession.protocolVersion).batches) throw batchesRefused();
    const shared: SessionExchange = { ...exchange, batchSession };
    const { maxResultBytes } = this.settings;
    let room = maxResultBytes;
    const replies: Reply[] = [];
    // One a turn, so that batches hold neither the event loop nor more results than fit.
    const pending: Promise<unknown>[] = [];
    for (const [index, message] of messages.entries()) {
      const keep = (reply: Reply): void => {
        const size = Buffer.byteLength(reply.body ?? '');
        if (size <= room) room -= size;
        else reply = errorReply('id' in message ? message.id : undefined, resultTooLarge(maxResultBytes));
        replies[index] = reply;
      };
      pending.push(Promise.resolve(serve(message, shared)).then(keep));
      await ownTurn();
    }
    await Promise.all(pending);
    const answered = replies.filter((reply) => reply.body !== undefined);
    if (answered.length === 0) return replies.includes(NO_REPLY) ? NO_REPLY : ACCEPTED;
    // A status such as 401 makes the client send the whole batch again, which is safe only if none of it ran.
    const common = answered.every(({ outcome }) => outcome === answered[0]!.outcome)
      ? answered[0]!
      : NO_REPLY;
    return { ...common, body: `[${answered.map(({ body }) => body).join(',')}]` };
  }

  async listen(exchange: Exchange, onOpen: () => void): Promise<Reply> {
    await this.sessions.listen((await this.storedSession(exchange)).id, exchange, onOpen);
    return NO_REPLY;
  }

  async end(exchange: Exchange): Promise<Reply> {
    await this.sessions.end((await this.storedSession(exchange)).id);
    return { outcome: 'ended' };
  }

  close(): void {
    this.answers.close();
  }

  /** Gives the request what its session knows of the client, and lets the client cancel it. */
  private join(request: ClientRequest): MaybePromise<void> {
    return after(this.sessionOf(request.exchange, request), (session) => {
      request.revision = revisionOf(session.protocolVersion);
      request.info = session.clientInfo;
      request.capabilities = session.capabilities;
      request.logLevel = session.logLevel ?? 'info';
      request.sessionId = session.id;
      if (session.id !== undefined) request.release ??= this.sessions.calls.add(session.id, request);
    });
  }

  private namesSession({ headers }: Exchange): boolean {
    return this.issuesSessions && !!headers?.['mcp-session-id'];
  }

  private sessionOf(exchange: SessionExchange, message: Incoming | ClientRequest): MaybePromise<Session> {
    const { link, headers, batchSession } = exchange;
    const known = batchSession ?? link?.session;
    if (known) return known;
    if (this.namesSession(exchange)) return this.storedSession(exchange);
    const requested = String(
      headers?.['mcp-protocol-version'] ??
        (this.versions.includes(HEADERLESS_VERSION)
          ? HEADERLESS_VERSION
          : (this.versions[0] ?? HEADERLESS_VERSION)),
    );
    const protocolVersion = this.versions.find((version) => version === requested);
    if (!protocolVersion) throw unsupportedVersion(requested, this.settings);
    const isEarlyPing = link && 'method' in message && message.method === 'ping';
    if (this.settings.sessions && !this.settings.autoInit && !isEarlyPing)
      throw invalidRequest(
        link ? 'Send initialize first' : 'The Mcp-Session-Id header is missing: send initialize first',
      );
    const meta = 'params' in message ? metaOf(message.params) : {};
    const capabilities = meta[META.clientCapabilities];
    return {
      protocolVersion,
      clientInfo: readClientInfo(meta[META.clientInfo]),
      capabilities: isJsonObject(capabilities) ? capabilities : {},
    };
  }

  private storedSession(exchange: Exchange): MaybePromise<McpSessionRecord> {
    const { 'mcp-session-id': given, 'mcp-protocol-version': version } = exchange.headers!;
    if (version && !this.versions.includes(version as ProtocolVersion))
      throw unsupportedVersion(String(version), this.settings);
    const id = String(given);
    const principal = this.access.principalOf(exchange);
    const touch = (owner: string): MaybePromise<McpSessionRecord | undefined> =>
      id.length > LONGEST_SESSION_ID || !id.endsWith(pathMarkOf(exchange))
        ? undefined
        : this.store.touchSession(id, owner);
    const found = after(
      touch(principal),
      (own) => own ?? (this.access.mayHaveBeenAnonymous(principal) ? touch(ANONYMOUS) : undefined),
    );
    return after(found, (session) => {
      if (!session)
        throw invalidRequest('Session not found: send initialize to start a new one', 'not-found');
      return session;
    });
  }
}

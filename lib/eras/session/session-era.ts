import type { Call } from '../../context/call.js';
import type { Client } from '../../context/exchange.js';
import type { Access } from '../../core/access.js';
import {
  ACCEPTED,
  type ClientRequest,
  type Delivery,
  type Era,
  metaOf,
  NO_REPLY,
  type Observer,
  readClientInfo,
  type Reply,
} from '../../core/client-request.js';
import type { Definition } from '../../core/definition.js';
import type { Method } from '../../core/methods/methods.js';
import { errorReply } from '../../core/reply.js';
import { LiveConversation } from '../../interactions/live.conversation.js';
import type { Settings } from '../../options/settings.js';
import {
  identifierText,
  type Incoming,
  type IncomingNotification,
  type IncomingRequest,
  type IncomingResponse,
  joinMembers,
  resultMessage,
} from '../../protocol/messages.js';
import {
  batchesRefused,
  invalidRequest,
  methodNotFound,
  MissingCapabilityError,
} from '../../protocol/protocol-errors.js';
import { META, type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import type { MethodResult } from '../../protocol/wire-types.js';
import { toolError } from '../../results/tool-results.js';
import type { McpServerStore, McpSessionRecord } from '../../store/store.contract.js';
import { isJsonObject, membersOf } from '../../utils/json.js';
import { after, type MaybePromise, settle } from '../../utils/maybe-promise.js';
import { unsupportedVersion } from '../server-identity.js';
import type { Work } from '../stateless/stateless-asking.js';
import { AnswerRetries } from './answer-retries.js';
import type { SessionAnswerRouter } from './answer-router.js';
import { negotiate, sessionVersionsOf, welcome } from './handshake.js';
import type { Sessions } from './sessions.js';

/** A throwaway session has no id. */
type Session = Omit<McpSessionRecord, 'id' | 'principal'> & { readonly id?: string };

/** What the specification says to assume of a request without a version header. */
const HEADERLESS_VERSION = '2025-03-26';
const LONGEST_SESSION_ID = 128;

/** 2024-11-05 to 2025-11-25: finds the session of each message, and speaks its revision. */
export class SessionEra implements Era {
  private readonly versions: readonly ProtocolVersion[];
  private readonly answers: AnswerRetries;

  constructor(
    private readonly settings: Settings,
    readonly methods: ReadonlyMap<string, Method>,
    private readonly store: McpServerStore,
    private readonly access: Access,
    private readonly sessions: Sessions,
    private readonly answerRouter: SessionAnswerRouter,
  ) {
    this.versions = sessionVersionsOf(settings);
    this.answers = new AnswerRetries(settings);
  }

  get issuesSessions(): boolean {
    return this.settings.sessions && this.versions.length > 0;
  }

  handle(message: Incoming, delivery: Delivery): MaybePromise<Reply> {
    if (message.type === 'request' && message.method === 'initialize')
      return this.initialize(message, delivery);
    if (delivery.endpoint?.isDeferred && this.issuesSessions && delivery.headers?.['mcp-session-id'])
      return this.dispatch(message, delivery, undefined);
    const serve = (): MaybePromise<Reply> =>
      after(this.sessionOf(delivery, message), (session) => this.dispatch(message, delivery, session));
    return message.type === 'response' ? this.answers.attempt(delivery.source, async () => serve()) : serve();
  }

  async handleBatch(messages: Incoming[], delivery: Delivery, observe: Observer | undefined): Promise<Reply> {
    if (messages.length === 0) throw invalidRequest('A batch must not be empty');

    const session = await this.sessionOf(delivery, messages[0]!);
    if (!revisionOf(session.protocolVersion).batches) throw batchesRefused();
    const replies = await Promise.all(
      messages.map((message) => {
        const serve = (): MaybePromise<Reply> => this.dispatch(message, delivery, session);
        return observe && message.type === 'request' ? observe(message, delivery, serve) : serve();
      }),
    );
    const answered = replies.filter((reply) => reply.body !== undefined);
    if (answered.length === 0) return replies.includes(NO_REPLY) ? NO_REPLY : ACCEPTED;
    // A status such as 401 makes the client send the whole batch again, which is safe only if none of it ran.
    const shared = answered.every(({ status }) => status === answered[0]!.status) ? answered[0]! : NO_REPLY;
    return { ...shared, body: `[${answered.map(({ body }) => body).join(',')}]` };
  }

  async listen(delivery: Delivery, onOpen: () => void): Promise<Reply> {
    await this.sessions.listen((await this.storedSession(delivery)).id, delivery, onOpen);
    return NO_REPLY;
  }

  async end(delivery: Delivery): Promise<void> {
    await this.sessions.end((await this.storedSession(delivery)).id);
  }

  track({ sessionId, id }: ClientRequest, call: Call): (() => void) | undefined {
    return sessionId === undefined ? undefined : this.sessions.calls.track(sessionId, id, call);
  }

  execute(
    _request: ClientRequest,
    call: Call,
    _definition: Definition,
    work: Work,
  ): MaybePromise<MethodResult> {
    return after(work.validate(), () =>
      new LiveConversation(call, this.settings, this.answerRouter).execute(work.run),
    );
  }

  private initialize({ id, params }: IncomingRequest, delivery: Delivery): MaybePromise<Reply> {
    const isKept = this.settings.sessions || !!delivery.link;
    const session = negotiate(params, isKept ? this.access.principalOf(delivery) : '', this.settings);
    return after(isKept ? this.sessions.start(session, delivery) : undefined, () => ({
      status: 200,
      body: resultMessage(id, welcome(session, this.settings)),
      sessionId: isKept ? session.id : undefined,
    }));
  }

  private sessionOf(delivery: Delivery, message: Incoming): MaybePromise<Session> {
    const { link, headers } = delivery;
    if (link?.session) return link.session;
    if (this.issuesSessions && headers?.['mcp-session-id']) return this.storedSession(delivery);
    const requested = String(
      headers?.['mcp-protocol-version'] ??
        (this.versions.includes(HEADERLESS_VERSION)
          ? HEADERLESS_VERSION
          : (this.versions[0] ?? HEADERLESS_VERSION)),
    );
    const protocolVersion = this.versions.find((version) => version === requested);
    if (!protocolVersion) throw unsupportedVersion(requested, this.settings);
    const isEarlyPing = link && message.type === 'request' && message.method === 'ping';
    if (this.settings.sessions && !this.settings.autoInit && !isEarlyPing) {
      throw invalidRequest(
        link ? 'Send initialize first' : 'The Mcp-Session-Id header is missing: send initialize first',
      );
    }
    const meta = 'params' in message ? metaOf(message.params) : {};
    const capabilities = meta[META.clientCapabilities];
    return {
      protocolVersion,
      clientInfo: readClientInfo(meta[META.clientInfo]),
      capabilities: isJsonObject(capabilities) ? capabilities : {},
    };
  }

  private storedSession(delivery: Delivery): MaybePromise<McpSessionRecord> {
    const { 'mcp-session-id': given, 'mcp-protocol-version': version } = delivery.headers!;
    if (version && !this.versions.includes(version as ProtocolVersion))
      throw unsupportedVersion(String(version), this.settings);
    const id = String(given);
    const found =
      id.length > LONGEST_SESSION_ID
        ? undefined
        : this.store.touchSession(id, this.access.principalOf(delivery));
    return after(found, (session) => {
      if (!session) throw invalidRequest('Session not found: send initialize to start a new one', 404);
      return session;
    });
  }

  /** Without a session, it is looked up once guards have identified the caller. */
  private dispatch(message: Incoming, delivery: Delivery, session: Session | undefined): MaybePromise<Reply> {
    if (message.type === 'malformed') return errorReply(message.id, message.error);
    if (message.type !== 'request')
      return session?.id === undefined ? ACCEPTED : this.accept(message, delivery, session.id);
    return settle(
      () => this.serve(message, delivery, session),
      (result) => replyWith(message, result),
      (error) => refuse(message, error),
    );
  }

  private serve(
    { id, method, params }: IncomingRequest,
    exchange: Delivery,
    session: Session | undefined,
  ): MaybePromise<MethodResult> {
    const serve = this.methods.get(method);
    if (!serve)
      throw method === 'initialize'
        ? invalidRequest('initialize must not be part of a batch')
        : methodNotFound(method);
    const request: ClientRequest = {
      era: this,
      id,
      method,
      params,
      exchange,
      meta: metaOf(params),
      isFollowUp: false,
      ...clientOf(session ?? this.unopenedSession(exchange)),
      openSession: session
        ? undefined
        : () => after(this.storedSession(exchange), (found) => void Object.assign(request, clientOf(found))),
    };
    return serve(request);
  }

  /** All that a request says of its session. */
  private unopenedSession({ headers }: Delivery): Session {
    const named = this.versions.find((version) => version === headers?.['mcp-protocol-version']);
    return { protocolVersion: named ?? HEADERLESS_VERSION, capabilities: {} };
  }

  private async accept(
    message: IncomingNotification | IncomingResponse,
    { source, endpoint }: Delivery,
    sessionId: string,
  ): Promise<Reply> {
    endpoint?.markCounted();
    if (message.type === 'response') await this.answerRouter.answer(sessionId, message);
    else if (message.method === 'notifications/cancelled') {
      const requestId = identifierText(message.params.requestId, 'requestId', source);
      if (requestId !== undefined) await this.sessions.calls.cancel({ sessionId, requestId });
    }
    return ACCEPTED;
  }
}

function clientOf({
  id,
  protocolVersion,
  clientInfo,
  capabilities,
  logLevel,
}: Session): Omit<Client, 'exchange' | 'meta'> {
  return {
    revision: revisionOf(protocolVersion),
    info: clientInfo,
    capabilities,
    sessionId: id,
    logLevel: logLevel ?? 'info',
  };
}

function replyWith({ id }: IncomingRequest, { members, meta }: MethodResult): Reply {
  return {
    status: 200,
    body: resultMessage(id, meta ? joinMembers(members, membersOf({ _meta: meta })) : members),
  };
}

function refuse(request: IncomingRequest, error: unknown): Reply {
  if (!(error instanceof MissingCapabilityError)) return errorReply(request.id, error);
  // These revisions have no code for it.
  return request.method === 'tools/call'
    ? replyWith(request, toolError(error.message))
    : errorReply(request.id, invalidRequest(error.message, 200));
}

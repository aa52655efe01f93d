import { AsyncResource } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import { type EndpointCheck, EndpointRefusal, type Exchange } from '../../context/exchange.js';
import { errorReply, type Reply } from '../../core/reply.js';
import type { EndpointGuards } from '../../nest/endpoint-guards.js';
import type { HttpReply } from '../../nest/routes/in-process-request.js';
import { endpointAddress, type RouteAddress } from '../../nest/routes/route-address.js';
import { ROUTE_OBSERVER } from '../../nest/routes/route-hooks.js';
import { relayHeaders } from '../../nest/routes/route-reply.js';
import { wrapRoute } from '../../nest/wrap-route.js';
import type { Incoming } from '../../protocol/messages.js';
import { internalError, invalidRequest } from '../../protocol/protocol-errors.js';
import { isStateless, type McpServer } from '../../server/mcp-server.js';
import { OUT_OF_MEMORY } from '../../store/capacity.js';
import { ActiveSet } from '../../utils/active-set.js';
import { logFailure } from '../../utils/logging.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';
import { type Acceptance, acceptanceOf } from './accept.js';
import { type CheckMode, HttpEndpointCheck, RESUME } from './endpoint-check.js';
import { ACCEPTED_REQUEST, Gate, type GatedRequest } from './gate.js';
import { HttpChannel } from './http-channel.js';
import { ALLOWED_METHODS, exposeHeaders } from './origin-policy.js';
import { connectPlatform } from './platforms/connect.platform.js';
import { fastifyPlatform } from './platforms/fastify.platform.js';
import type { EndpointMiddleware, Platform, RouteArguments } from './platforms/platform.js';
import { STATUSES } from './statuses.js';

const KEEP_ALIVE_PERIOD = 15_000;

export const platformOf = (adapter: AbstractHttpAdapter): Platform =>
  adapter.getType() === 'fastify' ? fastifyPlatform : connectPlatform;

/** Streamable HTTP for one server. */
export class HttpEndpoint implements EndpointMiddleware {
  private readonly gate: Gate;
  private readonly open = new ActiveSet<HttpChannel>();
  private platform: Platform | undefined;
  private guards: EndpointGuards | undefined;
  private resolved: RouteAddress | undefined;
  private pattern: RegExp | undefined;
  private ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly config: ApplicationConfig,
    private readonly localPath: string,
    private readonly hasDecorators: boolean,
  ) {
    this.gate = new Gate(server.settings, server.capacity.memory);
  }

  /** Known only once the app has set its prefix. */
  get address(): RouteAddress {
    return (this.resolved ??= endpointAddress(this.config, this.localPath));
  }

  install(adapter: AbstractHttpAdapter): void {
    this.platform = platformOf(adapter);
    this.platform.install(adapter, this);
    wrapRoute(
      adapter,
      () => this.path(),
      (args, nestPass) => this.route(args as RouteArguments, nestPass),
    );
    this.ticker ??= setInterval(() => this.tick(), KEEP_ALIVE_PERIOD).unref();
  }

  useGuards(guards: EndpointGuards): void {
    this.guards = guards;
  }

  close(): void {
    clearInterval(this.ticker);
  }

  /** The controller's handler. It returns at once, so that a global timeout interceptor does not cut a stream. */
  serve(request: GatedRequest & { [RESUME]?: () => () => void }, frameworkResponse: unknown): void {
    this.platform!.takeOver(frameworkResponse);
    const respond = request[RESUME]?.() ?? ((): void => this.respond([request, frameworkResponse]));
    // An interceptor may set headers when the handler has returned, so they must not have been sent by then.
    if (this.guards?.hasInterceptors) setImmediate(respond);
    else respond();
  }

  path(): string {
    return this.address.paths[0]!;
  }

  normalize(raw: IncomingMessage): void {
    const url = raw.url!;
    const end = this.endOfPath(url);
    if (end >= 0 && url[end] === '/' && (url[end + 1] ?? '?') === '?')
      raw.url = url.slice(0, end) + url.slice(end + 1);
  }

  /** -1 unless the URL begins with the endpoint's path. */
  private endOfPath(url: string): number {
    const path = this.path();
    if (!path.includes(':')) return url.startsWith(path) ? path.length : -1;
    this.pattern ??= new RegExp(`^${path.split(/:\w+/).map(RegExp.escape).join('[^/?]+')}`);
    return this.pattern.exec(url)?.[0].length ?? -1;
  }

  intercept(
    request: GatedRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<unknown> | undefined {
    const url = raw.url!;
    const end = this.endOfPath(url);
    if (end >= 0 && (url[end] ?? '?') === '?') return this.gate.admit(request, raw, response);
    const { resourceServer } = this.gate;
    if (
      !resourceServer ||
      !url.startsWith('/.well-known/') ||
      !resourceServer.metadataPaths.includes(url.replace(/\/?(\?.*)?$/, ''))
    )
      return undefined;
    return Promise.resolve(resourceServer.serveMetadata(raw, response));
  }

  /** Comes after the app's middleware and before Nest's pass, whose global enhancers must not run twice for a call. */
  private route(args: RouteArguments, nestPass: () => unknown): unknown {
    const { guards } = this;
    const accepted = args[0][ACCEPTED_REQUEST];
    if (!guards || accepted?.gate !== this.gate || !accepted.message) return nestPass();
    // A route tool's path value must not lead here either, and the first guard refuses it.
    if (ROUTE_OBSERVER in this.platform!.unwrap(args[0], args[1])[0]) return nestPass();
    if (!guards.areAny) return this.respond(args);
    const mode = this.modeFor(accepted.message, guards);
    if (!mode) return nestPass();
    const [, response] = this.platform!.unwrap(args[0], args[1]);
    const check = new HttpEndpointCheck(
      mode,
      guards,
      args,
      response,
      nestPass,
      !!this.server.settings.filter,
    );
    // What a guard stores with `AsyncLocalStorage.enterWith` must not reach the next request of the connection.
    return new AsyncResource('McpRequest').runInAsyncScope(() => this.respond(args, check));
  }

  /** `undefined` if the message need not be looked at before Nest's pass. */
  private modeFor(message: Incoming | Incoming[], guards: EndpointGuards): CheckMode | undefined {
    const scope = this.server.scopeOf(message);
    if (scope === 'definition') return this.hasDecorators ? 'uncounted' : 'deferred';
    if (scope === 'follow-up' && guards.isThrottled) return 'uncounted';
    const isRequest = !Array.isArray(message) && message.type === 'request';
    return isRequest && this.server.extensions.around.onRequest.length > 0 ? 'nest' : undefined;
  }

  private respond(args: RouteArguments, check?: EndpointCheck): void {
    const [raw, response] = this.platform!.unwrap(args[0], args[1]);
    this.exchange(args, raw, response, check).catch((error: unknown) => {
      logFailure('A reply could not be written', error);
      response.destroy();
    });
  }

  private async refuse(
    { refusal }: EndpointRefusal,
    args: RouteArguments,
    response: ServerResponse,
  ): Promise<void> {
    if ('error' in refusal) return this.guards!.refuse(refusal.error, args);
    const reply = refusal.reply as HttpReply | undefined;
    if (!reply) return;
    this.platform!.takeOver(args[1]);
    relayHeaders(reply, response);
    response
      .writeHead(reply.status, {
        'Content-Type': reply.headers.get('content-type') ?? 'text/plain',
        'Content-Length': reply.body.length,
      })
      .end(reply.body);
  }

  private async exchange(
    args: RouteArguments,
    raw: IncomingMessage,
    response: ServerResponse,
    endpoint: EndpointCheck | undefined,
  ): Promise<void> {
    const [request] = args;
    const passed = request[ACCEPTED_REQUEST];
    // The router matches spellings of the path that the gate does not, such as another case. They get no free pass.
    const accepted = passed?.gate === this.gate ? passed : await this.gate.admit(request, raw, response);
    if (!accepted || response.headersSent) return;
    const { headers } = raw;
    const { auth, source, message, memory, isSelected } = accepted;
    const accepts = acceptanceOf(headers.accept);
    const channel = new HttpChannel(response, accepts, this.server.settings.maxBufferedBytes, memory, () => {
      this.platform!.takeOver(args[1]);
      for (const { name, value } of this.guards?.headers ?? [])
        response.setHeader(name, typeof value === 'function' ? value() : value);
      if (this.gate.resourceServer) response.removeHeader('WWW-Authenticate');
      if (headers.origin !== undefined) exposeHeaders(response);
    });
    const pathParams = this.localPath.includes(':') ? { ...request.params } : undefined;
    const exchange: Exchange = {
      source,
      channel,
      request,
      auth,
      headers,
      response,
      endpoint,
      pathParams,
      isSelected,
    };
    const leave = this.open.add(channel);
    memory.setServing(true);
    let reply: Reply;
    try {
      reply = await (message
        ? this.post(message, exchange, accepts)
        : this.serveSession(raw, exchange, channel));
    } catch (error) {
      reply = errorReply(undefined, error);
    }
    leave();
    memory.setServing(false);
    if (reply.body && !channel.isClosed && !channel.hasRoomFor(reply.body.length)) {
      const dropped = internalError(`The request was served, but its result was dropped. ${OUT_OF_MEMORY}`);
      reply = errorReply(message && 'id' in message ? message.id : undefined, dropped);
    }
    if (reply.error instanceof EndpointRefusal) return this.refuse(reply.error, args, response);
    if (reply.error && message && 'type' in message && message.type === 'request')
      reply =
        this.gate.resourceServer?.withChallengeResult(reply, message, raw, isStateless(message, exchange)) ??
        reply;
    const replyHeaders = this.gate.headersFor(reply, raw);
    if (reply.outcome === 'wrong-method')
      replyHeaders.Allow = this.server.sessionEra.issuesSessions ? ALLOWED_METHODS : 'POST, OPTIONS';
    if (this.server.isClosing && raw.httpVersionMajor === 1) response.shouldKeepAlive = false;
    channel.finish(STATUSES[reply.outcome], reply.body, replyHeaders);
  }

  private post(message: Incoming | Incoming[], exchange: Exchange, accepts: Acceptance): MaybePromise<Reply> {
    if (accepts.json || accepts.stream) return this.server.receive(message, exchange);
    const refuse = (): never => {
      throw invalidRequest('Accept must allow application/json or text/event-stream', 'unacceptable');
    };
    return exchange.endpoint?.protect(refuse) ?? refuse();
  }

  private async serveSession(
    { method, headers }: IncomingMessage,
    exchange: Exchange,
    channel: HttpChannel,
  ): Promise<Reply> {
    const { sessionEra } = this.server;
    if (
      !sessionEra.issuesSessions ||
      (method !== 'GET' && method !== 'DELETE') ||
      (method === 'GET' && !headers['mcp-session-id'])
    ) {
      throw invalidRequest('This is an MCP endpoint: send JSON-RPC messages with POST', 'wrong-method');
    }
    if (!headers['mcp-session-id']) throw invalidRequest('The Mcp-Session-Id header is missing');
    if (method === 'DELETE') return sessionEra.end(exchange);
    if (!channel.canStream) throw invalidRequest('Accept must allow text/event-stream', 'unacceptable');
    return sessionEra.listen(exchange, () => channel.open());
  }

  private tick(): void {
    for (const channel of this.open.values()) channel.keepAlive();
  }
}

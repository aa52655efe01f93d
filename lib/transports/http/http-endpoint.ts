import { AsyncResource } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import type { Delivery, Reply } from '../../core/client-request.js';
import { scopeOf } from '../../core/endpoint-policy.js';
import { errorReply } from '../../core/reply.js';
import type { EndpointGuards, EndpointRefusal } from '../../nest/endpoint-guards.js';
import { endpointAddress, type RouteAddress } from '../../nest/routes/route-address.js';
import { observerOf } from '../../nest/routes/route-hooks.js';
import { relayHeaders } from '../../nest/routes/route-reply.js';
import { wrapRoute } from '../../nest/wrap-route.js';
import { invalidRequest } from '../../protocol/protocol-errors.js';
import type { McpServer } from '../../server/mcp-server.js';
import { ActiveSet } from '../../utils/active-set.js';
import { logFailure } from '../../utils/logging.js';
import { acceptanceOf } from './accept.js';
import { HttpEndpointCheck } from './endpoint-check.js';
import { ACCEPTED_REQUEST, Gate, type GatedRequest } from './gate.js';
import { HttpChannel } from './http-channel.js';
import { ALLOWED_METHODS, exposeHeaders } from './origin-policy.js';
import { connectPlatform } from './platforms/connect.platform.js';
import { fastifyPlatform } from './platforms/fastify.platform.js';
import type { EndpointMiddleware, Platform, RouteArguments } from './platforms/platform.js';

const KEEP_ALIVE_PERIOD = 15_000;

/** For a request that has skipped Nest's pass, and may have to take it after all. */
interface Bypass {
  readonly check: HttpEndpointCheck;
  nestPass(): unknown;
}

const platformOf = (adapter: AbstractHttpAdapter): Platform =>
  adapter.getType() === 'fastify' ? fastifyPlatform : connectPlatform;

/** Streamable HTTP for one server. */
export class HttpEndpoint implements EndpointMiddleware {
  private readonly gate: Gate;
  private readonly open = new ActiveSet<HttpChannel>();
  private platform: Platform | undefined;
  private guards: EndpointGuards | undefined;
  private resolved: RouteAddress | undefined;
  private ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly config: ApplicationConfig,
    private readonly localPath: string,
    private readonly hasDecorators: boolean,
  ) {
    this.gate = new Gate(server.settings);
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

  /** Returns at once, so that a global timeout interceptor does not cut a stream. */
  serve(request: GatedRequest, frameworkResponse: unknown, hasOwnInterceptors: boolean): void {
    this.platform!.takeOver(frameworkResponse);
    const respond = (): void => this.begin([request, frameworkResponse]);
    // An interceptor may set headers when the handler has returned, so they must not have been sent by then.
    if (
      hasOwnInterceptors ||
      this.config.getGlobalInterceptors().length + this.config.getGlobalRequestInterceptors().length > 0
    )
      setImmediate(respond);
    else respond();
  }

  path(): string {
    return this.address.paths[0]!;
  }

  normalize(raw: IncomingMessage): void {
    const url = raw.url!;
    const path = this.path();
    if (url[path.length] === '/' && url.startsWith(path) && (url[path.length + 1] ?? '?') === '?')
      raw.url = path + url.slice(path.length + 1);
  }

  intercept(
    request: GatedRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<unknown> | undefined {
    const url = raw.url!;
    const path = this.path();
    if (url.startsWith(path) && (url[path.length] ?? '?') === '?')
      return this.gate.admit(request, raw, response);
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
    // A route tool's path value must not lead here either.
    if (observerOf(args[0]) || !guards || accepted?.gate !== this.gate || !accepted.message)
      return nestPass();
    if (!guards.areAny) return this.begin(args);
    const scope = scopeOf(accepted.message);
    if (scope === 'endpoint' || (scope === 'follow-up' && !guards.isThrottled)) return nestPass();
    const isDeferred = scope === 'definition' && !this.hasDecorators;
    const [, response] = this.platform!.unwrap(args[0], args[1]);
    const check = new HttpEndpointCheck(guards, isDeferred, args, response);
    // What a guard stores with `AsyncLocalStorage.enterWith` must not reach the next request of the connection.
    return void new AsyncResource('McpRequest').runInAsyncScope(async () => {
      const respond = (): void => this.begin(args, { check, nestPass });
      try {
        if (isDeferred) return respond();
        await check.run();
        await guards.intercept(args, respond);
      } catch (refusal) {
        if (check.isThrottled) nestPass();
        else await this.refuse(refusal as EndpointRefusal, args);
      }
    });
  }

  private begin(args: RouteArguments, bypass?: Bypass): void {
    const [raw, response] = this.platform!.unwrap(args[0], args[1]);
    this.respond(args, raw, response, bypass).catch((error: unknown) => {
      logFailure('A reply could not be written', error);
      response.destroy();
    });
  }

  private async refuse({ refusal }: EndpointRefusal, args: RouteArguments): Promise<void> {
    if ('error' in refusal) return this.guards!.refuse(refusal.error, args);
    const { status, headers, body } = refusal.reply;
    const [, response] = this.platform!.unwrap(args[0], args[1]);
    this.platform!.takeOver(args[1]);
    relayHeaders(refusal.reply, response);
    response
      .writeHead(status, {
        'Content-Type': headers.get('content-type') ?? 'text/plain',
        'Content-Length': body.length,
      })
      .end(body);
  }

  private async respond(
    args: RouteArguments,
    raw: IncomingMessage,
    response: ServerResponse,
    bypass: Bypass | undefined,
  ): Promise<void> {
    const [request] = args;
    const passed = request[ACCEPTED_REQUEST];
    // The router matches spellings of the path that the gate does not, such as another case. They get no free pass.
    const accepted = passed?.gate === this.gate ? passed : await this.gate.admit(request, raw, response);
    if (!accepted || response.headersSent) return;
    const { headers } = raw;
    const { auth, source, message } = accepted;
    const accepts = acceptanceOf(headers.accept);
    const channel = new HttpChannel(response, accepts, this.server.settings.maxBufferedBytes, () => {
      this.platform!.takeOver(args[1]);
      if (auth) response.removeHeader('WWW-Authenticate');
      if (headers.origin !== undefined) exposeHeaders(response);
    });
    const delivery: Delivery = { source, channel, request, auth, headers, response, endpoint: bypass?.check };
    const leave = this.open.add(channel);
    let reply: Reply;
    try {
      if (!accepts.json && !accepts.stream && message)
        throw invalidRequest('Accept must allow application/json or text/event-stream', 406);
      reply = await (message
        ? this.server.handle(message, delivery)
        : this.serveSession(raw, delivery, channel));
    } catch (error) {
      reply = errorReply(undefined, error);
    }
    leave();
    // With a filter the definition may be hidden, so the refusal must be that of a missing one to the last header.
    if (reply.refusal && !this.server.settings.filter) return this.refuse(reply.refusal, args);
    if (bypass && !bypass.check.isSettled && !response.headersSent) {
      bypass.check.undo();
      return void bypass.nestPass();
    }
    const replyHeaders = this.gate.headersFor(reply, raw);
    if (reply.status === 405)
      replyHeaders.Allow = this.server.sessionEra.issuesSessions ? ALLOWED_METHODS : 'POST, OPTIONS';
    if (this.server.isClosing && raw.httpVersionMajor === 1) response.shouldKeepAlive = false;
    channel.finish(reply.status, reply.body, replyHeaders);
  }

  private async serveSession(
    { method, headers }: IncomingMessage,
    delivery: Delivery,
    channel: HttpChannel,
  ): Promise<Reply> {
    const { sessionEra } = this.server;
    if (
      !sessionEra.issuesSessions ||
      (method !== 'GET' && method !== 'DELETE') ||
      (method === 'GET' && !headers['mcp-session-id'])
    ) {
      throw invalidRequest('This is an MCP endpoint: send JSON-RPC messages with POST', 405);
    }
    if (!headers['mcp-session-id']) throw invalidRequest('The Mcp-Session-Id header is missing');
    if (method === 'DELETE') return sessionEra.end(delivery).then(() => ({ status: 204 }));
    if (!channel.canStream) throw invalidRequest('Accept must allow text/event-stream', 406);
    return sessionEra.listen(delivery, () => channel.open());
  }

  private tick(): void {
    for (const channel of this.open.values()) channel.keepAlive();
  }
}

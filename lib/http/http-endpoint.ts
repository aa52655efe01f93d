import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import { logFailure } from '../nest/internal-errors.js';
import { endpointAddress, type RouteAddress } from '../nest/routes/route-address.js';
import { readMessages } from '../protocol/messages.js';
import { invalidRequest } from '../protocol/protocol-errors.js';
import type { MountedMiddleware } from '../registry/routes/middleware-coverage.js';
import type { Delivery, Reply } from '../server/client-request.js';
import { errorReply } from '../server/error-reply.js';
import type { McpServer } from '../server/mcp-server.js';
import { Roster } from '../store/roster.js';
import { acceptanceOf } from './accept.js';
import { ADMISSION, Gate, type GatedRequest } from './gate.js';
import { HttpChannel } from './http-channel.js';
import { ALLOWED_METHODS, exposeHeaders } from './origin-policy.js';
import { connectPlatform } from './platforms/connect.platform.js';
import { fastifyPlatform } from './platforms/fastify.platform.js';
import type { Front, Platform } from './platforms/platform.js';

const KEEP_ALIVE_PERIOD = 15_000;

const platformOf = (adapter: AbstractHttpAdapter): Platform =>
  adapter.getType() === 'fastify' ? fastifyPlatform : connectPlatform;

export const mountedMiddlewareOf = (adapter: AbstractHttpAdapter): MountedMiddleware[] =>
  platformOf(adapter).mountedMiddleware(adapter);

/** Streamable HTTP for one server. */
export class HttpEndpoint implements Front {
  private readonly gate: Gate;
  private readonly open = new Roster<HttpChannel>();
  private platform: Platform | undefined;
  private resolved: RouteAddress | undefined;
  private ticker: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: McpServer,
    private readonly config: ApplicationConfig,
    private readonly localPath: string,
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
    this.ticker ??= setInterval(() => this.tick(), KEEP_ALIVE_PERIOD).unref();
  }

  close(): void {
    clearInterval(this.ticker);
  }

  /** Takes over the response and returns at once, so that a global timeout interceptor does not cut a stream. */
  serve(request: GatedRequest, frameworkResponse: unknown, hasOwnInterceptors: boolean): void {
    const [raw, response] = this.platform!.takeOver(request, frameworkResponse);
    const respond = (): void =>
      void this.respond(request, raw, response).catch((error: unknown) => {
        logFailure('A reply could not be written', error);
        response.destroy();
      });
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

  private async respond(
    request: GatedRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const passed = request[ADMISSION];
    // The router matches spellings of the path that the gate does not, such as another case. They get no free pass.
    const admission = passed?.gate === this.gate ? passed : await this.gate.admit(request, raw, response);
    if (!admission || response.headersSent) return;
    const { headers } = raw;
    const { auth, source } = admission;
    if (auth) response.removeHeader('WWW-Authenticate');
    if (headers.origin !== undefined) exposeHeaders(response);
    const accepts = acceptanceOf(headers.accept);
    const channel = new HttpChannel(response, accepts, this.server.settings.maxBufferedBytes);
    const delivery: Delivery = { source, channel, request, auth, headers, response };
    const leave = this.open.add(channel);
    let reply: Reply;
    try {
      if (!accepts.json && !accepts.stream && raw.method === 'POST')
        throw invalidRequest('Accept must allow application/json or text/event-stream', 406);
      reply = await (raw.method === 'POST'
        ? this.server.handle(readMessages(admission.body, source), delivery)
        : this.serveSession(raw, delivery, channel));
    } catch (error) {
      reply = errorReply(undefined, error);
    }
    leave();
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
    for (const channel of this.open.members()) channel.keepAlive();
  }
}

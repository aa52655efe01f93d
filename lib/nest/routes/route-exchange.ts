import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { BadRequestException, type CallHandler, type ExecutionContext } from '@nestjs/common';
import { catchError, type Observable, tap, throwError } from 'rxjs';
import type { Call } from '../../context/call.js';
import { EndpointRefusal } from '../../context/exchange.js';
import { CALL } from '../../context/mcp-execution-context.js';
import type { GuardOptions } from '../../core/invoker.js';
import type { McpRequest } from '../../options/module-options.js';
import {
  CallCancelledException,
  isInputRequired,
  McpException,
  ToolCallException,
} from '../../protocol/exceptions.js';
import { invalidRequest, isControlFlow } from '../../protocol/protocol-errors.js';
import { NOT_CALLED, type Returned } from '../../results/envelope.js';
import { describeError } from '../../results/error-results.js';
import { withoutExcluded } from '../../results/excluded-fields.js';
import type { JsonObject } from '../../utils/json.js';
import { messageOf } from '../../utils/logging.js';
import { type MaybePromise, settle } from '../../utils/maybe-promise.js';
import { businessErrorsOf, wrapBusinessError } from '../business-error.interceptor.js';
import { hostParamOf } from '../nest-parameters.js';
import { type HttpReply, InProcessRequest } from './in-process-request.js';
import { RequestWatch } from './request-watch.js';
import { type GuardLevel, ROUTE_OBSERVER, type RouteObserver } from './route-hooks.js';
import { ROUTE_ID } from './route-metadata.js';
import { exceptionOfReply, relayHeaders, valueOfReply } from './route-reply.js';
import { anotherRoute, buildRequest, type RouteRequest } from './route-request.js';
import type { Route } from './route.js';

type AdapterRequest = McpRequest & {
  raw?: McpRequest & { socket?: Socket };
  socket?: Socket & { encrypted?: boolean };
  params?: JsonObject;
  query?: JsonObject;
  hosts?: object;
};

/** One request to a tool's route, followed through the app's middleware, guards and handler. */
export class RouteExchange implements RouteObserver {
  readonly version: string | undefined;
  private readonly request: RouteRequest;
  private readonly sent: InProcessRequest;
  /** The request that brought the call. */
  private readonly caller: AdapterRequest;
  private reply!: Promise<HttpReply>;
  private watch: RequestWatch | undefined = undefined;
  private isPastGlobalGuards = false;
  private onPastGuards!: () => void;
  private release: ((goesOn: boolean) => void) | undefined = undefined;
  private handler: { original?: unknown; error?: unknown; isForClient?: boolean } | undefined = undefined;

  constructor(
    private readonly call: Call,
    private readonly route: Route,
    private readonly options: GuardOptions,
  ) {
    const caller: AdapterRequest = (this.caller = call.client.exchange.request);
    this.version = route.version;
    this.request = buildRequest(route.line, route.input, call);
    this.sent = new InProcessRequest(route.app.server, this.request, caller.socket, route.maxResultBytes);
    Object.assign(this.sent.message, { [ROUTE_OBSERVER]: this, [CALL]: call });
    copyIdentity(caller.raw ?? caller, this.sent.message);
  }

  /** Resolves once every guard has passed, or to the app's answer if one came before that. */
  async passGuards(): Promise<Returned | void> {
    const isPast = new Promise<void>((resolve) => (this.onPastGuards = resolve));
    this.reply = this.sent.send();
    this.call.onAbort((reason) => this.sent.abort(reason));
    const reply = await Promise.race([isPast, this.reply]);
    if (!reply) return undefined;
    if (!this.isPastGlobalGuards) await this.reportGlobalGuards(reply);
    return this.conclude(reply);
  }

  async runHandler(): Promise<Returned> {
    this.release!(true);
    return this.conclude(await this.reply);
  }

  /** The guards have passed and the handler is not to run. */
  abandon(): void {
    this.sent.abort(new CallCancelledException('The route was only asked for its verdict'));
  }

  onFastifyRequest(request: McpRequest, pattern: string | undefined): boolean {
    copyIdentity(this.caller, request);
    return pattern === this.route.app.normalizePath(this.request.path.pattern) || this.refuse();
  }

  onForeignHandler(): void {
    this.refuse();
  }

  beforeGuards(context: ExecutionContext): boolean {
    const { host, enhancers } = this.route;
    const { path, pathValues, singleItemLists } = this.request;
    const request = context.getArgByIndex<AdapterRequest>(0);
    const isOwn =
      context.getClass() === host.classRef &&
      Reflect.getMetadata(ROUTE_ID, context.getHandler()) === host.metadata;
    if (
      !isOwn ||
      (path.sharesSegments && [...pathValues].some(([name, value]) => request.params?.[name] !== value))
    )
      return this.refuse();
    if (singleItemLists.length > 0) restoreLists(request, singleItemLists);
    if (!this.options.isCounted) context.getHandler = () => enhancers.throttling.uncounted(host.method);
    if (this.options.afterGlobalGuards && enhancers.hasGlobalGuards) this.watch = new RequestWatch(request);
    return true;
  }

  afterGuards(level: GuardLevel, context: ExecutionContext): boolean | Promise<boolean> {
    const goOn = (): boolean | Promise<boolean> => level !== this.route.lastGuardLevel || this.hold(context);
    if (level !== 'global') return goOn();
    this.isPastGlobalGuards = true;
    return settle(
      () => this.reportGlobalGuards(),
      goOn,
      (error) => {
        this.sent.abort(error as Error);
        // Any verdict would make the app's filters report a refusal that was not the route's.
        return new Promise(() => {});
      },
    );
  }

  aroundHandler(next: CallHandler): Observable<unknown> {
    const handler: NonNullable<typeof this.handler> = (this.handler = {});
    const business = businessErrorsOf(this.route.host);
    return next.handle().pipe(
      tap((value) => (handler.original = value)),
      catchError((thrown: unknown) => {
        const error = (handler.error = business ? wrapBusinessError(thrown, business) : thrown);
        handler.isForClient =
          error instanceof ToolCallException || error instanceof McpException || isControlFlow(error);
        // The app's filters know nothing of these, and would report a 500.
        return throwError(() =>
          handler.isForClient ? new BadRequestException(messageOf(error), { cause: error }) : error,
        );
      }),
    );
  }

  private refuse(): false {
    this.sent.abort(anotherRoute(this.request.pathValues));
    return false;
  }

  /** `reply` is what the app has answered before they were through. */
  private reportGlobalGuards(reply?: HttpReply): MaybePromise<void> {
    const { watch } = this;
    // Middleware of the route alone says nothing of the endpoint.
    const status = watch && reply?.status;
    const { hasIdentified = false } = watch?.finish(this.caller) ?? {};
    return this.options.afterGlobalGuards?.({
      isDenied: !!reply,
      unauthorized: status === 401 ? new EndpointRefusal({ reply }) : undefined,
      isRateLimited: status === 429,
      hasIdentified,
      hasReadUrl: watch?.hasReadUrl,
      hasReadMethod: watch?.hasReadMethod,
    });
  }

  private hold(context: ExecutionContext): Promise<boolean> {
    const [request, response] = context.getArgs<[AdapterRequest, Record<string, Function>]>();
    const { app, kit, frameworkTypes } = this.route;
    // A user whom the route identifies owns the questions of the call.
    const user = request.user ?? request.raw?.user;
    if (user) this.caller.user = user;
    for (const type of frameworkTypes)
      Object.defineProperty((request.hosts ??= {}), hostParamOf(type), {
        value: kit.overrideOf(type) ?? new type(() => this.call),
        configurable: true,
      });
    hideExcludedIn(response, app.isFastify ? 'send' : 'json');
    this.onPastGuards();
    return new Promise((resolve) => (this.release = resolve));
  }

  private conclude(reply: HttpReply): Returned {
    const { handler } = this;
    relayHeaders(reply, this.call.client.exchange.response);
    if (handler?.isForClient && (reply.status >= 400 || isInputRequired(handler.error))) throw handler.error;
    if (reply.status >= 400) {
      const error = exceptionOfReply(reply, handler?.error);
      throw reply.status === 401 && !handler ? invalidRequest(describeError(error), 'unauthorized') : error;
    }
    const { value, isJsonText } = valueOfReply(
      reply,
      this.request,
      !!this.caller.socket?.encrypted,
      this.route.wantsData,
    );
    return { value, isJsonText, original: handler ? handler.original : NOT_CALLED };
  }
}

function copyIdentity({ user, auth }: McpRequest, target: object): void {
  if (user != null) (target as McpRequest).user = user;
  if (auth) (target as McpRequest).auth = auth;
}

function restoreLists(request: AdapterRequest, names: readonly string[]): void {
  const { query = {} } = request;
  for (const name of names) if (typeof query[name] === 'string') query[name] = [query[name]];
  // Express parses the query anew each time that it is read.
  Object.defineProperty(request, 'query', {
    value: query,
    writable: true,
    configurable: true,
    enumerable: true,
  });
}

/** At the last moment, so that the app's interceptors and serializer get what they get over REST. */
function hideExcludedIn(response: Record<string, Function>, method: 'send' | 'json'): void {
  const write = response[method]!;
  const isData = (body: unknown): boolean =>
    method === 'json' ||
    !(
      body instanceof Error ||
      body instanceof Response ||
      body instanceof ReadableStream ||
      typeof (body as Readable | undefined)?.pipe === 'function'
    );
  const writeShown = (body: unknown): unknown =>
    write.call(response, isData(body) ? withoutExcluded(body) : body);
  response[method] = writeShown;
}

import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { parse } from 'node:querystring';
import { VersioningType } from '@nestjs/common';
import type { AbstractHttpAdapter, ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { McpRequest } from '../../options/module-options.js';
import type { Settings } from '../../options/settings.js';
import type { JsonObject } from '../../utils/json.js';
import { after, type MaybePromise } from '../../utils/maybe-promise.js';
import { chooseRoutes, type ChosenRoute } from './route-choice.js';
import { FirstGuard, LastGuard, observerOf } from './route-hooks.js';
import type { QueryParser } from './route-input.js';
import { addRouteHooks, hasRouteTools, routeToolsOf } from './route-metadata.js';

const VERBS = ['get', 'post', 'put', 'patch', 'delete', 'head', 'options', 'all'] as const;

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

interface FastifyInstance {
  readonly initialConfig: { routerOptions?: { querystringParser?: QueryParser } };
  ready(): PromiseLike<unknown>;
  addHook(name: string, hook: Function): void;
}

/** The app's HTTP server, prepared to take the requests of route tools. An app without any is left as it is. */
export class HttpApp {
  private isPrepared = false;
  private isReady = false;
  private isWatching = false;
  /** By the settings of each server. */
  private readonly chosen = new Map<Settings, ChosenRoute[]>();

  constructor(
    private readonly adapterHost: HttpAdapterHost,
    private readonly config: ApplicationConfig,
    private readonly modules: ModulesContainer,
  ) {
    // The adapter is set before main.ts adds anything to it.
    adapterHost.init$.subscribe(() => this.watchAdapter());
  }

  addServer(settings: Settings): void {
    this.chosen.set(settings, []);
    this.watchAdapter();
  }

  /** Empty until the routes are prepared. */
  routesChosenBy(settings: Settings): readonly ChosenRoute[] {
    return this.chosen.get(settings)!;
  }

  get hasRouteTools(): boolean {
    return [...this.chosen.keys()].some(({ routes }) => routes) || this.controllers().some(hasRouteTools);
  }

  /** False in an application context, which has no routes. */
  get servesRoutes(): boolean {
    return this.isPrepared;
  }

  get server(): Server {
    return this.adapter.getHttpServer();
  }

  get isFastify(): boolean {
    return this.adapter.getType() === 'fastify';
  }

  private get adapter(): AbstractHttpAdapter {
    return this.adapterHost.httpAdapter;
  }

  /** Adds the module's enhancers. Call it after main.ts has added the app's, and before Nest builds the routes. */
  prepareRoutes(): void {
    if (this.isPrepared || !this.hasRouteTools) return;
    this.isPrepared = true;
    const { config } = this;
    const instance = new LastGuard('global');
    config.getGlobalGuards().unshift(new FirstGuard());
    // Nest runs scoped global guards after the others.
    if (config.getGlobalRequestGuards().length === 0) config.addGlobalGuard(instance);
    else config.addGlobalRequestGuard(new InstanceWrapper({ token: LastGuard, instance, isResolved: true }));
    for (const controller of this.controllers())
      for (const route of routeToolsOf(controller)) addRouteHooks(controller, route);
    for (const settings of this.chosen.keys()) {
      this.chosen.set(settings, chooseRoutes(this.modules, settings));
      for (const { host } of this.routesChosenBy(settings)) addRouteHooks(host.classRef, host);
    }
    const versioning = config.getVersioning();
    if (versioning?.type === VersioningType.CUSTOM) {
      const { extractor } = versioning;
      versioning.extractor = (request) => observerOf(request)?.version ?? extractor(request);
    }
  }

  /** Fastify takes no request until its plugins have loaded, which only `listen` waits for. */
  ready(): MaybePromise<unknown> {
    if (this.isReady || !this.isFastify) return undefined;
    return after(this.adapter.getInstance<FastifyInstance>().ready(), () => (this.isReady = true));
  }

  /** As the adapter's router spells it. */
  normalizePath(pattern: string): string {
    return this.adapter.normalizePath?.(pattern) ?? pattern;
  }

  /** With the parser that the app has chosen. */
  parseQuery(query: string): JsonObject {
    const { adapter } = this;
    if (this.isFastify)
      return (adapter.getInstance<FastifyInstance>().initialConfig.routerOptions?.querystringParser ?? parse)(
        query,
      );
    const prototype =
      adapter.getInstance<{ request?: object }>().request ??
      (adapter as unknown as { requestClass: Function }).requestClass.prototype;
    return (Object.create(prototype, { url: { value: `/?${query}` } }) as { query: JsonObject }).query;
  }

  private controllers(): Function[] {
    return [...this.modules.values()].flatMap(({ controllers }) =>
      [...controllers.values()].map(({ metatype }) => metatype!),
    );
  }

  /** A route that the app adds to the adapter itself has no guards, so the first guard cannot stop a request to it. */
  private watchAdapter(): void {
    if (this.isWatching || !this.adapter || !this.hasRouteTools) return;
    this.isWatching = true;
    if (this.isFastify) {
      type Request = McpRequest & { routeOptions: { url?: string } };
      this.adapter
        .getInstance<FastifyInstance>()
        .addHook('onRequest', (request: Request, reply: { hijack(): void }, done: () => void) => {
          if (observerOf(request)?.onFastifyRequest(request, request.routeOptions.url) ?? true) done();
          else reply.hijack();
        });
      return;
    }
    const router = this.adapter.getInstance<Record<string, (...args: unknown[]) => unknown>>();
    for (const verb of VERBS) {
      const add = router[verb]!;
      router[verb] = function (this: unknown, ...args) {
        return add.apply(
          this,
          args.map((arg) => (isFinalHandler(arg) ? refusingRouteTools(arg) : arg)),
        );
      };
    }
  }
}

/** One that takes no `next` cannot be middleware. */
function isFinalHandler(value: unknown): value is Handler {
  return typeof value === 'function' && (value.length === 1 || value.length === 2);
}

function refusingRouteTools(handler: Handler): Handler {
  const guarded = function (this: unknown, ...args: Parameters<Handler>): unknown {
    const observer = observerOf(args[0]);
    return observer ? observer.onForeignHandler() : handler.apply(this, args);
  };
  return Object.defineProperty(guarded, 'name', { value: handler.name });
}

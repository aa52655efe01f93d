import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit, Optional } from '@nestjs/common';
import {
  ApplicationConfig,
  DiscoveryService,
  ExternalContextCreator,
  HttpAdapterHost,
  ModuleRef,
  ModulesContainer,
} from '@nestjs/core';
import type { Module } from '@nestjs/core/injector/module.js';
import { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { AmbientCall, type FrameworkType } from './context/framework-types.js';
import { McpServers } from './mcp-core.module.js';
import { DefinitionCompiler } from './nest/discovery/definition-compiler.js';
import { explore } from './nest/discovery/explorer.js';
import { McpRegistry } from './nest/discovery/mcp-registry.js';
import { EndpointGuards } from './nest/endpoint-guards.js';
import { Enhancers } from './nest/enhancers.js';
import { scanMethods } from './nest/method-scanner.js';
import type { BindingKit } from './nest/parameter-binding.js';
import { HttpApp } from './nest/routes/http-app.js';
import { RouteTools } from './nest/routes/route-tools.js';
import { checkNestInternals } from './nest/self-check.js';
import { checkClassMetadata } from './schema/class-metadata/self-check.js';
import { McpServer } from './server/mcp-server.js';
import { HttpEndpoint } from './transports/http/http-endpoint.js';
import { ProblemList } from './utils/definition-errors.js';
import { logger } from './utils/logging.js';

const KIND_NAMES = {
  tool: 'tool',
  prompt: 'prompt',
  resource: 'resource',
  resourceTemplate: 'resource template',
} as const;

/** Joins one server to the app: its definitions, its enhancers and its HTTP adapter. */
@Injectable()
export class McpBootstrap implements OnModuleInit, OnApplicationShutdown {
  readonly registry: McpRegistry;
  private readonly compiler: DefinitionCompiler;
  private readonly ownModule: Module;

  constructor(
    @Inject(McpServer) private readonly server: McpServer,
    @Inject(McpServers) private readonly servers: McpServers,
    @Inject(AmbientCall) ambient: AmbientCall,
    @Inject(DiscoveryService) private readonly discovery: DiscoveryService,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(ApplicationConfig) private readonly config: ApplicationConfig,
    @Inject(ExternalContextCreator) creator: ExternalContextCreator,
    @Inject(ModuleRef) moduleRef: ModuleRef,
    @Inject(HttpAdapterHost) private readonly adapterHost: HttpAdapterHost,
    @Inject(HttpApp) private readonly httpApp: HttpApp,
    @Optional() @Inject(HttpEndpoint) private readonly endpoint: HttpEndpoint | undefined,
  ) {
    checkNestInternals(creator, moduleRef, config, [...modules.values()].at(-1)!);
    const overrideOf = (type: FrameworkType): unknown => {
      const provided: unknown = moduleRef.get(type, { strict: false });
      return provided === ambient.singletonOf(type) ? undefined : provided;
    };
    const enhancers = new Enhancers(creator, config, moduleRef, modules);
    const kit: BindingKit = {
      requestReader: new RouteParamsFactory(config),
      overrideOf,
      pipesOf: (host, own) => enhancers.pipesOf(host, own),
    };
    this.compiler = new DefinitionCompiler(server.settings, kit, enhancers);
    this.ownModule = [...modules.values()].find(
      (module) => module.providers.get(McpServer)?.instance === server,
    )!;
    this.registry = new McpRegistry(server.catalog, this.compiler, this.ownModule);
    servers.add(server);
    // The adapter is set before main.ts adds anything to it, so the gate comes first.
    adapterHost.init$.subscribe(() => adapterHost.httpAdapter && endpoint?.install(adapterHost.httpAdapter));
  }

  async onModuleInit(): Promise<void> {
    const { server, config, modules, compiler } = this;
    this.checkAmongServers();
    const { enhancers, kit } = compiler;
    server.access.hasGlobalGuards = enhancers.hasGlobalGuards;
    const [controller] = this.ownModule.controllers.values();
    const adapter = this.adapterHost.httpAdapter;
    if (controller && adapter)
      this.endpoint!.useGuards(await EndpointGuards.of(controller, enhancers, adapter));
    const routes = new RouteTools(
      this.httpApp,
      config,
      modules,
      enhancers,
      kit,
      server.settings.maxResultBytes,
    );
    await explore(
      scanMethods(this.discovery, server.settings.extras.include),
      server.catalog,
      compiler,
      routes,
    );
    await server.start();
    this.announce();
  }

  onApplicationShutdown(): void {
    this.endpoint?.close();
  }

  private checkAmongServers(): void {
    const problems = new ProblemList();
    checkClassMetadata(problems);
    const { serverId, extras } = this.server.settings;
    const others = [...this.servers].filter((other) => other !== this.server).map((other) => other.settings);
    const trim = (path: unknown): string =>
      String(path)
        .replace(/^\/|\/$/g, '')
        .toLowerCase();
    if (others.length > 0 && !(extras.serverId && extras.include))
      problems.add('with several servers in one app, each must give serverId and include');
    if (others.some((other) => other.serverId === serverId))
      problems.add(`the serverId "${serverId}" is used twice`);
    if (extras.path !== false && others.some((other) => trim(other.extras.path) === trim(extras.path)))
      problems.add(`the path "${extras.path}" is used twice`);
    for (const included of extras.include ?? []) {
      if (![...this.modules.values()].some(({ metatype }) => metatype === included))
        problems.add(`include names ${included.name}, which no module imports`);
    }
    problems.report('McpModule cannot start');
  }

  private announce(): void {
    const { settings, catalog } = this.server;
    const counts = Object.entries(KIND_NAMES).map(([kind, name]) => {
      const { length } = catalog.list(kind as keyof typeof KIND_NAMES);
      return `${length} ${name}${length === 1 ? '' : 's'}`;
    });
    const path = this.adapterHost.httpAdapter && this.endpoint?.address.paths[0];
    logger.log(
      `Serving ${settings.serverName} ${path ? `at ${path}` : 'without HTTP'}: ${counts.join(', ')}`,
    );
    if (path && !settings.requestStateSecret && settings.protocolVersions.includes('2026-07-28')) {
      logger.warn(
        'No requestStateSecret is set, so a random one is used. That suits a single instance only, and a restart ends the calls that wait for an answer.',
      );
    }
  }
}

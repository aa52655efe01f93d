import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit, Optional } from '@nestjs/common';
import {
  ApplicationConfig,
  DiscoveryService,
  ExternalContextCreator,
  HttpAdapterHost,
  ModuleRef,
  ModulesContainer,
} from '@nestjs/core';
import { AmbientCall } from './context/framework-types.js';
import { McpServers } from './mcp-core.module.js';
import { hasModule } from './nest/container.js';
import { McpRegistry } from './nest/discovery/mcp-registry.js';
import { ServerDiscovery } from './nest/discovery/server-discovery.js';
import { ownGuardsOf } from './nest/request-state.js';
import { HttpApp } from './nest/routes/http-app.js';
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

function hasGuardedDefinition({ catalog }: McpServer): boolean {
  const kinds = Object.keys(KIND_NAMES) as (keyof typeof KIND_NAMES)[];
  return kinds.some((kind) => catalog.list(kind).some(({ info }) => ownGuardsOf(info).length > 0));
}

/** Joins one server to the app: its definitions, its enhancers and its HTTP adapter. */
@Injectable()
export class McpBootstrap implements OnModuleInit, OnApplicationShutdown {
  readonly registry: McpRegistry;
  private readonly discovery: ServerDiscovery;

  constructor(
    @Inject(McpServer) private readonly server: McpServer,
    @Inject(McpServers) private readonly servers: McpServers,
    @Inject(AmbientCall) ambient: AmbientCall,
    @Inject(DiscoveryService) discovery: DiscoveryService,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(ApplicationConfig) config: ApplicationConfig,
    @Inject(ExternalContextCreator) creator: ExternalContextCreator,
    @Inject(ModuleRef) moduleRef: ModuleRef,
    @Inject(HttpAdapterHost) private readonly adapterHost: HttpAdapterHost,
    @Inject(HttpApp) httpApp: HttpApp,
    @Optional() @Inject(HttpEndpoint) private readonly endpoint: HttpEndpoint | undefined,
  ) {
    this.discovery = new ServerDiscovery(server, {
      discovery,
      modules,
      config,
      creator,
      moduleRef,
      httpApp,
      ambient,
    });
    this.registry = this.discovery.registry;
    servers.add(server);
    // The adapter is set before main.ts adds anything to it, so the gate comes first.
    adapterHost.init$.subscribe(() => adapterHost.httpAdapter && endpoint?.install(adapterHost.httpAdapter));
  }

  async onModuleInit(): Promise<void> {
    const { server, discovery, endpoint } = this;
    const { httpAdapter } = this.adapterHost;
    this.checkAmongServers();
    if (endpoint && httpAdapter) endpoint.useGuards(await discovery.endpointGuards(httpAdapter));
    await discovery.discover([...this.servers].map(({ settings }) => settings.serverId));
    server.access.hasOwnGuards =
      !!server.settings.extras.endpointDecorators?.length || hasGuardedDefinition(server);
    await server.connect();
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
      if (!hasModule(this.modules, included))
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

import type {
  AbstractHttpAdapter,
  ApplicationConfig,
  DiscoveryService,
  ExternalContextCreator,
  ModuleRef,
  ModulesContainer,
} from '@nestjs/core';
import type { Module } from '@nestjs/core/injector/module.js';
import { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import type { AmbientCall } from '../../context/framework-types.js';
import { toolsOptionsOf } from '../../decorators/metadata.js';
import { DEFINITION_KINDS } from '../../protocol/wire-types.js';
import { bypassSerializingCaches } from '../caching.js';
import { EndpointGuards } from '../endpoint-guards.js';
import { Enhancers } from '../enhancers.js';
import { methodsOf, scanProviders } from '../method-scanner.js';
import type { BindingKit } from '../parameter-binding.js';
import type { HttpApp } from '../routes/http-app.js';
import { RouteTools } from '../routes/route-tools.js';
import { checkNestInternals } from '../self-check.js';
import { DefinitionCompiler } from './definition-compiler.js';
import { type DefinitionHolder, explore } from './explorer.js';
import { exploreExtensions } from './extension-explorer.js';
import { McpRegistry } from './mcp-registry.js';

/** What discovery needs from Nest. */
export interface NestServices {
  readonly discovery: DiscoveryService;
  readonly modules: ModulesContainer;
  readonly config: ApplicationConfig;
  readonly creator: ExternalContextCreator;
  readonly moduleRef: ModuleRef;
  readonly httpApp: HttpApp;
  readonly ambient: AmbientCall;
}

/** Finds the extensions and definitions of one server in the app. */
export class ServerDiscovery {
  readonly registry: McpRegistry;
  private readonly compiler: DefinitionCompiler;
  private readonly ownModule: Module;

  constructor(
    private readonly server: DefinitionHolder,
    private readonly nest: NestServices,
  ) {
    const { modules, config, creator, moduleRef, ambient } = nest;
    nest.httpApp.addServer(server.settings);
    this.ownModule = [...modules.values()].find(
      ({ providers }) => providers.get(server.constructor)?.instance === server,
    )!;
    checkNestInternals(creator, moduleRef, config, this.ownModule);
    const enhancers = new Enhancers(creator, config, moduleRef, modules);
    const kit: BindingKit = {
      requestReader: new RouteParamsFactory(config),
      pipesOf: (host, own) => enhancers.pipesOf(host, own),
      overrideOf(type) {
        const provided: unknown = moduleRef.get(type, { strict: false });
        return provided === ambient.singletonOf(type) ? undefined : provided;
      },
    };
    this.compiler = new DefinitionCompiler(server.settings, kit, enhancers);
    this.registry = new McpRegistry(server, this.compiler, this.ownModule);
  }

  async discover(serverIds: readonly string[]): Promise<void> {
    const { server, compiler } = this;
    const { discovery, httpApp, config, modules } = this.nest;
    const { extras, maxResultBytes } = server.settings;
    bypassSerializingCaches(modules, config);
    const providers = scanProviders(discovery);
    await exploreExtensions(providers, this.ownModule, server, serverIds, compiler);
    // Those that a constructor has added came before any extension.
    for (const definition of DEFINITION_KINDS.flatMap((kind) => server.catalog.list(kind))) {
      server.catalog.remove(definition.kind, definition.key);
      server.add(definition);
    }
    const exposed = extras.include ? scanProviders(discovery, extras.include) : providers;
    const routes = new RouteTools(httpApp, config, modules, compiler.enhancers, compiler.kit, maxResultBytes);
    const misplaced = exposed.find(
      ({ instance, wrapper }) =>
        toolsOptionsOf(instance.constructor ?? Object) && !wrapper.host!.controllers.has(wrapper.token),
    );
    if (misplaced)
      throw new Error(
        `${misplaced.instance.constructor.name}: @Tools() is for controllers; give each method of a provider its own @Tool()`,
      );
    await explore(
      exposed.flatMap(methodsOf),
      httpApp.routesChosenBy(server.settings),
      server,
      compiler,
      routes,
    );
  }

  endpointGuards(adapter: AbstractHttpAdapter): Promise<EndpointGuards> {
    const [controller] = this.ownModule.controllers.values();
    return EndpointGuards.of(controller!, this.compiler.enhancers, adapter);
  }
}

import {
  ConfigurableModuleBuilder,
  type ConfigurableModuleCls,
  type DynamicModule,
  type Provider,
} from '@nestjs/common';
import { ApplicationConfig, DiscoveryModule, ModuleRef, ModulesContainer } from '@nestjs/core';
import { AmbientCall } from './context/framework-types.js';
import { McpNotifier } from './core/mcp-notifier.js';
import { TasksExtension } from './extensions/tasks/tasks.extension.js';
import { getMcpNotifierToken, getMcpRegistryToken } from './injection.js';
import { McpBootstrap } from './mcp-bootstrap.js';
import { McpCoreModule } from './mcp-core.module.js';
import { McpLifecycleModule } from './mcp-lifecycle.module.js';
import { hasGlobalGuards } from './nest/container.js';
import { McpRegistry } from './nest/discovery/mcp-registry.js';
import { findClsService, openScope, sharesScopeWithGuards } from './nest/request-state.js';
import type { McpAuthOptions } from './options/auth-options.js';
import type { McpModuleExtras, McpModuleOptions } from './options/module-options.js';
import { DEFAULT_SERVER_ID, resolveSettings } from './options/settings.js';
import { McpServer } from './server/mcp-server.js';
import { createEndpointController } from './transports/http/endpoint-controller.js';
import { HttpEndpoint } from './transports/http/http-endpoint.js';

const OPTIONS = 'McpModuleOptions';

/** Under it, another module provides a server's `auth` option. */
export const getAuthToken = (serverId: string = DEFAULT_SERVER_ID): string => `McpAuth:${serverId}`;

function withAuth(
  options: McpModuleOptions | undefined,
  auth: McpAuthOptions | undefined,
): McpModuleOptions | undefined {
  if (auth && options?.auth)
    throw new Error('McpOAuthModule sets the auth option itself; remove it from McpModule');
  return auth ? { ...options, auth } : options;
}

function addServer(
  definition: DynamicModule,
  { path = 'mcp', include, serverId, endpointDecorators = [] }: McpModuleExtras,
): DynamicModule {
  const registry = getMcpRegistryToken(serverId);
  const notifier = getMcpNotifierToken(serverId);
  const exported: Provider[] = [
    {
      provide: registry,
      inject: [McpBootstrap],
      useFactory: (bootstrap: McpBootstrap) => bootstrap.registry,
    },
    { provide: notifier, inject: [McpServer], useFactory: (server: McpServer) => server.notifier },
  ];
  if ((serverId ?? DEFAULT_SERVER_ID) === DEFAULT_SERVER_ID) {
    exported.push(
      { provide: McpRegistry, useExisting: registry },
      { provide: McpNotifier, useExisting: notifier },
    );
  }
  const internal: Provider[] = [
    McpBootstrap,
    {
      provide: McpServer,
      inject: [OPTIONS, AmbientCall, ApplicationConfig, { token: getAuthToken(serverId), optional: true }],
      useFactory: (
        options: McpModuleOptions | undefined,
        ambient: AmbientCall,
        config: ApplicationConfig,
        auth: McpAuthOptions | undefined,
      ) =>
        new McpServer(
          resolveSettings(withAuth(options, auth), { path, include, serverId, endpointDecorators }),
          ambient,
          () => hasGlobalGuards(config),
        ),
    },
    {
      provide: TasksExtension,
      inject: [McpServer, ModulesContainer, ApplicationConfig, ModuleRef],
      useFactory: (
        { settings }: McpServer,
        modules: ModulesContainer,
        config: ApplicationConfig,
        moduleRef: ModuleRef,
      ) =>
        TasksExtension.create(settings, {
          openScope: (request) => openScope(request, moduleRef),
          cls: () => findClsService(modules),
          sharesScopeWithGuards: (tool) => sharesScopeWithGuards(tool, modules, config),
        }),
    },
  ];
  if (path !== false) {
    internal.push({
      provide: HttpEndpoint,
      inject: [McpServer, ApplicationConfig],
      useFactory: (server: McpServer, config: ApplicationConfig) =>
        new HttpEndpoint(server, config, path, endpointDecorators.length > 0),
    });
  }
  return {
    ...definition,
    global: true,
    imports: [...(definition.imports ?? []), DiscoveryModule, McpCoreModule, McpLifecycleModule],
    controllers: path === false ? [] : [createEndpointController(path, endpointDecorators)],
    providers: [...(definition.providers ?? []), ...internal, ...exported],
    exports: exported,
  };
}

const built = new ConfigurableModuleBuilder<McpModuleOptions>({
  optionsInjectionToken: OPTIONS,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createMcpOptions')
  .setExtras<McpModuleExtras>(
    { path: undefined, include: undefined, serverId: undefined, endpointDecorators: undefined },
    addServer,
  )
  .build();

/** Nest's `forRoot` and `forRootAsync`, with the providers of one server. */
export const ConfigurableModuleClass: ConfigurableModuleCls<
  McpModuleOptions,
  'forRoot',
  'createMcpOptions',
  McpModuleExtras
> = built.ConfigurableModuleClass;

/** Whether a module is `McpModule.forRoot()` with the `routes` option. A factory's options are not known this early. */
export function choosesRoutes(module: unknown): boolean {
  const providers = ((module as DynamicModule).providers ?? []) as {
    provide?: unknown;
    useValue?: McpModuleOptions;
  }[];
  return providers.some(({ provide, useValue }) => provide === OPTIONS && useValue?.routes);
}

import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type ModuleMetadata,
  type OnApplicationBootstrap,
  type OnModuleInit,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { McpServers } from '../mcp-core.module.js';
import { getAuthToken } from '../mcp.module-definition.js';
import { DEFAULT_SERVER_ID } from '../options/settings.js';
import { DEFINITION_KINDS } from '../protocol/wire-types.js';
import { McpServer } from '../server/mcp-server.js';
import { checkOptionNames } from '../utils/definition-errors.js';
import { logger } from '../utils/logging.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import { AuthorizationServer } from './authorization-server.js';
import { McpOAuth } from './mcp-oauth.js';
import { isLoopback, type McpOAuthOptions, resolveOAuthSettings } from './oauth-options.js';

/** The options of `McpOAuthModule.forRootAsync`. */
export interface McpOAuthAsyncOptions
  extends Pick<ModuleMetadata, 'imports'>, Pick<FactoryProvider, 'inject'> {
  /** Gets what `inject` names. */
  useFactory(...providers: never[]): MaybePromise<McpOAuthOptions>;
  /** In an app that has several servers. */
  serverId?: string;
}

const SERVER_ID = 'McpOAuthServerId';

/** Makes the app the OAuth authorization server of its MCP endpoint. Import it beside `McpModule`, whose `auth` it sets. */
@Module({})
export class McpOAuthModule implements OnModuleInit, OnApplicationBootstrap {
  /** @internal */
  constructor(
    @Inject(AuthorizationServer) private readonly authorization: AuthorizationServer,
    @Inject(SERVER_ID) private readonly serverId: string,
    @Inject(McpServers) private readonly servers: McpServers,
    @Inject(HttpAdapterHost) private readonly adapterHost: HttpAdapterHost,
  ) {
    adapterHost.init$.subscribe(
      () => adapterHost.httpAdapter && authorization.install(adapterHost.httpAdapter),
    );
  }

  /** With options that are known at once. */
  static forRoot({ serverId, ...options }: McpOAuthOptions & { serverId?: string }): DynamicModule {
    return McpOAuthModule.forRootAsync({ serverId, useFactory: () => options });
  }

  /** With options from a factory. */
  static forRootAsync({
    imports,
    inject,
    useFactory,
    serverId = DEFAULT_SERVER_ID,
    ...strays
  }: McpOAuthAsyncOptions): DynamicModule {
    checkOptionNames(strays, ['imports', 'inject', 'useFactory', 'serverId']);
    const create = async (...providers: never[]): Promise<AuthorizationServer> =>
      new AuthorizationServer(resolveOAuthSettings(await useFactory(...providers), serverId));
    const exported = [
      {
        provide: getAuthToken(serverId),
        inject: [AuthorizationServer],
        useFactory: ({ auth }: AuthorizationServer) => auth,
      },
      {
        provide: McpOAuth,
        inject: [AuthorizationServer],
        useFactory: (server: AuthorizationServer) => new McpOAuth(server),
      },
    ];
    return {
      module: McpOAuthModule,
      global: true,
      imports,
      providers: [
        { provide: SERVER_ID, useValue: serverId },
        { provide: AuthorizationServer, inject, useFactory: create as FactoryProvider['useFactory'] },
        ...exported,
      ],
      exports: exported,
    };
  }

  /** @internal */
  async onModuleInit(): Promise<void> {
    await this.authorization.start(this.server, this.adapterHost.httpAdapter);
  }

  /** @internal */
  onApplicationBootstrap(): void {
    const { catalog, settings } = this.server;
    const { scopes, origin } = this.authorization.settings;
    const needed = DEFINITION_KINDS.flatMap((kind) => catalog.list(kind).flatMap(({ info }) => info.scopes));
    const missing = [...new Set(needed)].filter((scope) => !scopes.has(scope));
    if (missing.length > 0)
      throw new Error(
        `McpOAuthModule: no user could allow ${missing.join(', ')}; describe each in the scopes option`,
      );
    if (!settings.store?.isShared && !isLoopback(new URL(origin)))
      logger.warn(
        'Without a shared store, a restart signs every user out of their MCP clients. Set the store option of McpModule.',
      );
  }

  private get server(): McpServer {
    const found = [...this.servers].find(({ settings }) => settings.serverId === this.serverId);
    if (!found) throw new Error(`McpOAuthModule: no server has the serverId "${this.serverId}"`);
    return found;
  }
}

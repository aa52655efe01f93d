import {
  type ConfigurableModuleAsyncOptions,
  type DynamicModule,
  Inject,
  Module,
  Optional,
} from '@nestjs/common';
import { McpBootstrap } from './mcp-bootstrap.js';
import { ConfigurableModuleClass } from './mcp.module-definition.js';
import type { McpModuleExtras, McpModuleOptions } from './options/module-options.js';
import { applyPluginMetadata } from './schema/inferred/plugin-metadata.js';

/** What `useClass` and `useExisting` of `forRootAsync` provide. */
export interface McpOptionsFactory {
  /** Called once, at boot. */
  createMcpOptions(): McpModuleOptions | Promise<McpModuleOptions>;
}

/** The options of `forRootAsync`. */
export type McpModuleAsyncOptions = ConfigurableModuleAsyncOptions<McpModuleOptions, 'createMcpOptions'> &
  McpModuleExtras;

const ASYNC_KEYS =
  /^(imports|inject|use(Factory|Class|Existing)|provideInjectionTokensFrom|path|include|serverId|endpointDecorators)$/;

/** Serves the app's `@Tool`, `@Prompt` and `@Resource` methods to MCP clients. It is global: import it once for each server. */
@Module({})
export class McpModule extends ConfigurableModuleClass {
  /** @internal */
  @Optional() @Inject(McpBootstrap) private readonly bootstrap?: McpBootstrap;

  /** Adds a server. Without options, it serves every module's definitions at `/mcp`. */
  static override forRoot(options: McpModuleOptions & McpModuleExtras = {}): DynamicModule {
    return super.forRoot(options);
  }

  /** Adds a server whose options come from a factory. `path`, `include`, `serverId` and `endpointDecorators` go beside it. */
  static override forRootAsync(options: McpModuleAsyncOptions): DynamicModule {
    // An `auth` that was silently ignored here would leave the endpoint open.
    const misplaced = Object.keys(options).filter((key) => !ASYNC_KEYS.test(key));
    if (misplaced.length > 0)
      throw new Error(`McpModule.forRootAsync: return ${misplaced.join(', ')} from the factory`);
    return super.forRootAsync(options);
  }

  /** With the SWC builder: call it before the app is created, with the default export of the generated `metadata.ts`. */
  static async loadPluginMetadata(metadata: () => Promise<Record<string, unknown>>): Promise<void> {
    await applyPluginMetadata(await metadata());
  }

  /** @internal */
  onModuleInit(): void {
    if (!this.bootstrap)
      throw new Error(
        'Import McpModule.forRoot(), not McpModule itself. It is global, so other modules need no import.',
      );
  }
}

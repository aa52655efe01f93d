import { type DynamicModule, Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { CommandRunnerModule } from 'nest-commander';
import { getMcpRegistryToken } from '../injection.js';
import type { McpCliOptions } from './cli-options.js';
import { CLI_OPTIONS, CLI_REGISTRY, CommandTools } from './command-tools.js';

@Module({})
class CommandToolsModule {}

/** For an app in which nest-commander runs already. */
export function commandToolsModule(options: McpCliOptions): DynamicModule {
  return {
    module: CommandToolsModule,
    imports: [DiscoveryModule],
    providers: [
      CommandTools,
      { provide: CLI_OPTIONS, useValue: options },
      { provide: CLI_REGISTRY, useExisting: getMcpRegistryToken(options.serverId) },
    ],
  };
}

@Module({})
class ConfiguredCliModule {}

const importsFor = (options: McpCliOptions): DynamicModule[] => [
  CommandRunnerModule.forModule(),
  commandToolsModule(options),
];

/** Exposes the app's nest-commander commands as tools of an ordinary server. Import it beside `McpModule`. */
@Module({ imports: importsFor({}) })
export class McpCliModule {
  /** To choose the commands. */
  static register(options: McpCliOptions): DynamicModule {
    // Not this class, whose own imports would add every command.
    return { module: ConfiguredCliModule, imports: importsFor(options) };
  }
}

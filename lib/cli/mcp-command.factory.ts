import type { DynamicModule, INestApplicationContext, Type } from '@nestjs/common';
import { CommandFactory, CommandRunnerService } from 'nest-commander';
import { McpModule } from '../mcp.module.js';
import { readModuleGraph } from '../nest/module-graph.js';
import type { McpModuleOptions } from '../options/module-options.js';
import { serveOverStdio } from '../serve-stdio.js';
import { reserveStdout } from '../transports/stdio/stdout-reservation.js';
import type { McpCliOptions } from './cli-options.js';
import type { Command } from './command-model.js';
import { commandToolsModule } from './mcp-cli.module.js';

/** The second argument of `CommandFactory.run`. */
type RunOptions = NonNullable<Parameters<typeof CommandFactory.run>[1]>;

/** What `CommandFactory.run` takes, and under `mcp` the options of the server and the choice of commands. */
export type McpCommandFactoryOptions = Extract<RunOptions, { cliName?: string }> & {
  mcp?: McpCliOptions & McpModuleOptions;
};

/** Use it in place of `CommandFactory`: started with `--mcp`, the program serves its commands over stdio. */
export class McpCommandFactory {
  /** Runs the CLI as `CommandFactory.run` does, unless its first argument is `--mcp`. */
  static async run(rootModule: Type, optionsOrLogger?: RunOptions | McpCommandFactoryOptions): Promise<void> {
    if (process.argv[2] === '--mcp') return serveCommands(rootModule, optionsOrLogger);
    const app = await CommandFactory.createWithoutRunning(rootModule, optionsOrLogger);
    try {
      programOf(app).addHelpText(
        'after',
        '\nStart it with --mcp to serve these commands to an MCP host over stdio.',
      );
      await CommandFactory.runApplication(app);
    } finally {
      await app.close();
    }
  }
}

function programOf(app: INestApplicationContext): Command {
  return (app.get(CommandRunnerService) as unknown as { commander: Command }).commander;
}

async function serveCommands(rootModule: Type, given: RunOptions | undefined): Promise<void> {
  reserveStdout();
  const { mcp = {}, cliName, version } = (given || {}) as McpCommandFactoryOptions;
  const { include, exclude, types, serverId, ...serverOptions } = mcp;
  const server = (await readModuleGraph(rootModule)).modules.has(McpModule)
    ? []
    : [McpModule.forRoot({ serverName: cliName, serverVersion: version, ...serverOptions, path: false })];
  const module: DynamicModule = {
    module: class McpCommandModule {},
    imports: [rootModule, ...server, commandToolsModule({ include, exclude, types, serverId })],
  };
  serveOverStdio(await CommandFactory.createWithoutRunning(module, given), serverId);
}

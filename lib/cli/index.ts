import './check-peers.js';

export { McpCliModule } from './mcp-cli.module.js';
export { McpCommandFactory, type McpCommandFactoryOptions } from './mcp-command.factory.js';
export type { CliValueType, McpCliOptions } from './cli-options.js';

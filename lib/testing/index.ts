export { McpTestClient } from './mcp-test-client.js';
export type {
  McpContract,
  McpTestClientOptions,
  ReceivedMessage,
  Script,
  TestToolResult,
} from './test-types.js';

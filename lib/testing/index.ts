export { McpTestClient } from './mcp-test-client.js';
export type { McpContract, McpTestClientOptions, ReceivedMessage, TestToolResult } from './test-types.js';

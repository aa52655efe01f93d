export { diffContracts, type McpContractDiff } from './diff-contracts.js';
export { lintContract, type McpContractReport } from './lint-contract.js';
export { McpTestClient } from './mcp-test-client.js';
export type {
  McpContract,
  McpTestClientOptions,
  ReceivedMessage,
  Script,
  TestToolResult,
} from './test-types.js';

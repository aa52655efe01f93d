import './check-peers.js';

export { McpOtelModule } from '../extensions/otel/mcp-otel.module.js';
export type { McpOtelOptions } from '../extensions/otel/otel.extension.js';

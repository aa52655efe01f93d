export { McpOtelModule } from './mcp-otel.module.js';
export type { McpOtelOptions } from './request-telemetry.js';

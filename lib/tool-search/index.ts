export { McpToolSearchModule } from '../extensions/tool-search/mcp-tool-search.module.js';
export type { McpToolSearchOptions } from '../extensions/tool-search/tool-search.extension.js';

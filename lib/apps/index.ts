export { McpAppsModule } from '../extensions/apps/mcp-apps.module.js';
export { AppOnly, isViewRead, McpView } from '../extensions/apps/view.decorators.js';
export type { McpViewCsp, McpViewOptions, McpViewResult } from '../extensions/apps/view-options.js';

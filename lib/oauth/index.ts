import './check-peers.js';

export { type McpGrant, McpOAuth } from './mcp-oauth.js';
export { type McpOAuthAsyncOptions, McpOAuthModule } from './mcp-oauth.module.js';
export type { McpConsent, McpOAuthLogin, McpOAuthOptions, McpOAuthUpstream } from './oauth-options.js';

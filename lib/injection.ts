import { Inject } from '@nestjs/common';
import { DEFAULT_SERVER_ID } from './options/settings.js';

/** The token of one server's `McpRegistry`. */
export function getMcpRegistryToken(serverId: string = DEFAULT_SERVER_ID): string {
  return `McpRegistry:${serverId}`;
}

/** The token of one server's `McpNotifier`. */
export function getMcpNotifierToken(serverId: string = DEFAULT_SERVER_ID): string {
  return `McpNotifier:${serverId}`;
}

/** Injects the `McpRegistry` of the server with this `serverId`. */
export function InjectMcpRegistry(serverId?: string): PropertyDecorator & ParameterDecorator {
  return Inject(getMcpRegistryToken(serverId));
}

/** Injects the `McpNotifier` of the server with this `serverId`. */
export function InjectMcpNotifier(serverId?: string): PropertyDecorator & ParameterDecorator {
  return Inject(getMcpNotifierToken(serverId));
}

import { applyDecorators, SetMetadata } from '@nestjs/common';
import { UseMcpExtension } from '../../decorators/mcp-extension.decorator.js';
import type { McpViewOptions } from './view-options.js';

export const APPS_EXTENSION = 'io.modelcontextprotocol/ui';
export const VIEW = 'nest-mcp-server:view';
export const APP_ONLY = 'nest-mcp-server:app-only';

const needsModule = (name: string): MethodDecorator =>
  UseMcpExtension(APPS_EXTENSION, `${name} needs McpAppsModule; import it beside McpModule`);

/** Gives a tool a page that the host shows in the chat, and that gets the tool's result. */
export function McpView(options: McpViewOptions): MethodDecorator {
  return applyDecorators(SetMetadata(VIEW, options), needsModule('@McpView'));
}

/** Keeps a tool for views to call, and from the model. Its guards still decide who may. */
export function AppOnly(): MethodDecorator {
  return applyDecorators(SetMetadata(APP_ONLY, true), needsModule('@AppOnly'));
}

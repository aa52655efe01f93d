import { applyDecorators, type ExecutionContext, SetMetadata } from '@nestjs/common';
import { UseMcpExtension } from '../../decorators/mcp-extension.decorator.js';
import type { McpViewOptions } from './view-options.js';

export const APPS_EXTENSION = 'io.modelcontextprotocol/ui';
export const VIEW = 'nest-mcp-server:view';
export const VIEW_READ = 'nest-mcp-server:view-read';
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

/** Whether a guard is asked about a tool's view and not about a call. It then has no arguments to check. */
export function isViewRead(context: ExecutionContext): boolean {
  return Reflect.hasMetadata(VIEW_READ, context.getHandler());
}

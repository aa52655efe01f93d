import { type DynamicModule, Module } from '@nestjs/common';
import { type McpOtelOptions, OTEL_OPTIONS, OtelExtension } from './otel.extension.js';

/** Reports every MCP server of the app to OpenTelemetry. Start the SDK before the app. */
@Module({ providers: [OtelExtension] })
export class McpOtelModule {
  /** Needed only to give options. */
  static forRoot(options: McpOtelOptions = {}): DynamicModule {
    return { module: McpOtelModule, providers: [{ provide: OTEL_OPTIONS, useValue: options }] };
  }
}

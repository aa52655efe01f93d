import { Module } from '@nestjs/common';
import { AppsExtension } from './apps.extension.js';

/** Serves the views of `@McpView`. Import it beside `McpModule`. */
@Module({ providers: [AppsExtension] })
export class McpAppsModule {}

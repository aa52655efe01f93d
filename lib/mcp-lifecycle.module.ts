import { Inject, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { McpServers } from './mcp-core.module.js';
import { startLast } from './nest/container.js';

/** The last module to start and the first to stop, so that tasks and calls run only while the database is open. */
@Module({})
export class McpLifecycleModule implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(McpServers) private readonly servers: McpServers,
  ) {
    startLast(modules, McpLifecycleModule);
  }

  async onApplicationBootstrap(): Promise<void> {
    await Promise.all([...this.servers].map((server) => server.startExtensions()));
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all([...this.servers].map((server) => server.close()));
  }
}

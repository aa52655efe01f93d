import { Inject, Module, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { McpServers } from './mcp-core.module.js';

/** Closes the servers before any other module is destroyed, so that calls finish while the database is still open. */
@Module({})
export class McpDrainModule implements OnModuleDestroy {
  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(McpServers) private readonly servers: McpServers,
  ) {
    // Nest destroys the modules nearest to the root first, and global ones last.
    for (const module of modules.values()) if (module.metatype === McpDrainModule) module.distance = -1;
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all([...this.servers].map((server) => server.close()));
  }
}

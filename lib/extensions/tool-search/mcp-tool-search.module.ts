import { type DynamicModule, Module } from '@nestjs/common';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import { getMcpRegistryToken } from '../../injection.js';
import { McpRegistry } from '../../nest/discovery/mcp-registry.js';
import { type McpToolSearchOptions, ToolSearchExtension } from './tool-search.extension.js';

/** Lists `search_tools`, `call_read_tool` and `call_write_tool` in place of a large catalog. */
@Module({})
export class McpToolSearchModule {
  /** Import it beside `McpModule`. */
  static forRoot(options: McpToolSearchOptions = {}): DynamicModule {
    const { serverId = 'default' } = options;
    @McpExtension({ serverId })
    class ToolSearch extends ToolSearchExtension {}
    const useFactory = (registry: McpRegistry): ToolSearch => new ToolSearch(options, registry);
    return {
      module: McpToolSearchModule,
      providers: [{ provide: ToolSearch, inject: [getMcpRegistryToken(serverId)], useFactory }],
    };
  }
}

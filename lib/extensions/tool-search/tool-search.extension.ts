import { Logger } from '@nestjs/common';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpHooks, McpList, McpRedirect, McpServerHandle } from '../../core/extension-api.js';
import type { McpHandler, McpRegistry } from '../../nest/discovery/mcp-registry.js';
import type { McpDefinition } from '../../options/module-options.js';
import { McpErrorCode, McpException, ToolCallException } from '../../protocol/exceptions.js';
import { ToolResult } from '../../results/content.js';
import type { JsonObject } from '../../utils/json.js';
import { ToolIndex } from './tool-index.js';

/** The options of `McpToolSearchModule`. */
export interface McpToolSearchOptions {
  /** Tools that stay in the list, by name or by a test. */
  alwaysListed?: readonly string[] | ((tool: McpDefinition) => boolean);
  /** Applied to the three tools of the search, such as the app's own `Roles('user')`. */
  decorators?: MethodDecorator[];
  /** In an app that has several servers. */
  serverId?: string;
}

const [SEARCH, READ, WRITE] = ['search_tools', 'call_read_tool', 'call_write_tool'] as const;
const OWN: readonly string[] = [SEARCH, READ, WRITE];
const DEFAULT_LIMIT = 5;
const MOST_TOPICS = 40;

const QUERY = {
  type: 'object',
  properties: {
    query: { type: 'string', maxLength: 1000, description: 'What you want to do, in a few words' },
    limit: { type: 'integer', minimum: 1, maximum: 25, default: DEFAULT_LIMIT },
  },
  required: ['query'],
  additionalProperties: false,
};
const CALL = {
  type: 'object',
  properties: {
    name: { type: 'string' },
    arguments: { type: 'object', description: "As the tool's inputSchema says", additionalProperties: true },
  },
  required: ['name'],
  additionalProperties: false,
};

/** A host shows a view, and keeps a tool from its model, only if it finds that tool in the list. */
const hasView = ({ meta }: Pick<McpDefinition, 'meta'>): boolean => meta?.ui !== undefined;
const isForModel = ({ meta }: McpDefinition): boolean =>
  (meta?.ui as { visibility?: string[] } | undefined)?.visibility?.includes('model') ?? true;

/** Lists a search and two dispatchers in place of the catalog. */
export class ToolSearchExtension implements McpHooks {
  private server: McpServerHandle | undefined = undefined;
  private index: { readonly of: readonly McpDefinition[]; readonly built: Promise<ToolIndex> } | undefined =
    undefined;

  constructor(
    private readonly options: McpToolSearchOptions,
    private readonly registry: McpRegistry,
  ) {}

  onStart(server: McpServerHandle): void {
    const { alwaysListed = [], decorators } = this.options;
    const unknown =
      typeof alwaysListed === 'function'
        ? []
        : alwaysListed.filter((name) => !server.getDefinition('tool', name));
    // A worker has no route tools, and lists nothing.
    if (unknown.length > 0)
      new Logger('McpToolSearch').warn(
        `alwaysListed names ${unknown.join(', ')}, which this server does not have`,
      );
    this.server = server;
    const shared = { tags: ['*'], public: true, decorators };
    const reads = { ...shared, annotations: { readOnlyHint: true } };
    this.registry.addTool<{ query: string; limit?: number }>(
      {
        ...reads,
        name: SEARCH,
        description: `Find the tools of this server for a job. Then call one with ${READ} if it has readOnlyHint, else with ${WRITE}.`,
        inputSchema: QUERY,
      },
      ({ query, limit = DEFAULT_LIMIT }, { connection }) => this.search(query, limit, connection),
    );
    const refuse: McpHandler<{ name: string }> = ({ name }, { connection }) => this.refuse(name, connection);
    this.registry.addTool(
      { ...reads, name: READ, description: `Call a tool from ${SEARCH} that only reads.`, inputSchema: CALL },
      refuse,
    );
    this.registry.addTool(
      {
        ...shared,
        name: WRITE,
        description: `Call a tool from ${SEARCH} that may change or delete something.`,
        inputSchema: CALL,
      },
      refuse,
    );
  }

  async onList({ kind }: McpList, next: () => Promise<JsonObject[]>): Promise<JsonObject[]> {
    const entries = await next();
    return kind === 'tool' ? entries.filter((entry) => this.staysListed(entry)) : entries;
  }

  /** The call becomes the tool's own, so that its guards, questions and task are those of a direct call. */
  redirectCall(dispatcher: string, given: unknown): McpRedirect | undefined {
    if (dispatcher !== READ && dispatcher !== WRITE) return undefined;
    const { name, arguments: args, ...strays } = (given ?? {}) as JsonObject;
    if (typeof name !== 'string' || Object.keys(strays).length > 0) return undefined;
    const tool = this.server?.getDefinition('tool', name);
    const isAllowed =
      !tool ||
      (isForModel(tool) && !OWN.includes(name) && (dispatcher === WRITE || tool.annotations?.readOnlyHint));
    return isAllowed ? { name, arguments: args } : undefined;
  }

  private staysListed(entry: JsonObject): boolean {
    const { alwaysListed = [] } = this.options;
    const tool = this.server?.getDefinition('tool', entry.name as string);
    if (!tool || OWN.includes(tool.name) || hasView(tool)) return true;
    // A client can mirror an argument into a header only for a tool that it has listed.
    const properties = Object.values(
      (entry.inputSchema as { properties?: Record<string, object> }).properties ?? {},
    );
    if (properties.some((property) => 'x-mcp-header' in property)) return true;
    return typeof alwaysListed === 'function' ? alwaysListed(tool) : alwaysListed.includes(tool.name);
  }

  /** For a call that was not redirected. */
  private async refuse(name: string, connection: McpConnection): Promise<never> {
    const tool = this.server!.getDefinition('tool', name);
    if (!tool || !isForModel(tool) || !(await this.server!.describe(tool, connection)))
      throw new McpException(McpErrorCode.InvalidParams, `Unknown tool: ${JSON.stringify(name)}`);
    throw new ToolCallException(
      OWN.includes(name) ? `Call ${name} directly` : `${name} is not read-only. Call it with ${WRITE}.`,
    );
  }

  private async search(query: string, limit: number, connection: McpConnection): Promise<ToolResult> {
    const index = await this.currentIndex();
    for (const isLoose of [false, true]) {
      const tools: JsonObject[] = [];
      for (const tool of index.search(query, isLoose)) {
        const entry = await this.server!.describe(tool, connection);
        if (entry && tools.push(entry) === limit) break;
      }
      if (tools.length > 0) return new ToolResult({ structuredContent: { tools } });
    }
    const topics = new Set<string>();
    for (const tool of index.tools) {
      const fresh = (tool.tags.length > 0 ? tool.tags : [tool.name]).filter((topic) => !topics.has(topic));
      if (fresh.length > 0 && topics.size < MOST_TOPICS && (await this.server!.describe(tool, connection)))
        fresh.forEach((topic) => topics.add(topic));
    }
    const hint =
      topics.size > 0
        ? `No tool matches. Search again with other words, such as: ${[...topics].join(', ')}`
        : 'This server has no tools for you.';
    return new ToolResult({ structuredContent: { tools: [], hint } });
  }

  private currentIndex(): Promise<ToolIndex> {
    const server = this.server!;
    const all = server.getDefinitions('tool');
    if (this.index?.of !== all) {
      const tools = all.filter((tool) => !OWN.includes(tool.name) && isForModel(tool));
      this.index = {
        of: all,
        built: Promise.all(tools.map((tool) => server.describe(tool))).then(
          (entries) => new ToolIndex(tools, entries),
        ),
      };
    }
    return this.index.built;
  }
}

import { Inject, SetMetadata } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpAmendment, McpHooks, McpList, McpServerHandle } from '../../core/extension-api.js';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import { getMcpRegistryToken } from '../../injection.js';
import type { McpHandler, McpRegistry } from '../../nest/discovery/mcp-registry.js';
import type { McpDefinition } from '../../options/module-options.js';
import type { JsonObject } from '../../utils/json.js';
import type { McpViewOptions } from './view-options.js';
import { APP_ONLY, APPS_EXTENSION, VIEW, VIEW_READ } from './view.decorators.js';
import { View, VIEW_TYPE } from './view.js';

const OWN_URI = 'ui://views/';

function showsViews({ capabilities }: McpConnection): boolean {
  const declared = capabilities.extensions?.[APPS_EXTENSION] as { mimeTypes?: unknown } | undefined;
  return (
    !!declared &&
    (!Array.isArray(declared.mimeTypes) ||
      declared.mimeTypes.some((type) => String(type).replaceAll(' ', '') === VIEW_TYPE))
  );
}

const isAppOnly = (tool: McpDefinition | undefined): boolean =>
  (tool?.meta?.ui as { visibility?: string[] } | undefined)?.visibility?.includes('model') === false;

/** Serves the views of tools, with each field where hosts read it. */
@McpExtension({ id: APPS_EXTENSION, capability: { mimeTypes: [VIEW_TYPE] } })
export class AppsExtension implements McpHooks {
  private readonly servers = new Map<string, McpServerHandle>();

  constructor(@Inject(ModuleRef) private readonly moduleRef: ModuleRef) {}

  onDefinition(tool: McpDefinition, server: McpServerHandle): McpAmendment | void {
    this.servers.set(server.id, server);
    const options = Reflect.getMetadata(VIEW, tool.handler) as McpViewOptions | undefined;
    const isForApps = Reflect.hasMetadata(APP_ONLY, tool.handler);
    const given = tool.meta?.ui as JsonObject | undefined;
    if (tool.kind !== 'tool') {
      if ((options || isForApps) && !(tool.uri ?? tool.uriTemplate)?.startsWith(OWN_URI))
        throw new Error('@McpView and @AppOnly are for tools');
      return;
    }
    const misplaced = ['csp', 'permissions', 'domain', 'prefersBorder'].find(
      (name) => given?.[name] !== undefined,
    );
    if (misplaced) throw new Error(`hosts ignore meta.ui.${misplaced} on a tool; give it to @McpView`);
    if (!options && !isForApps) return;
    const resourceUri = options && this.serve(new View(tool.name, options), tool, server.id);
    const ui = { ...given, ...(resourceUri && { resourceUri }), ...(isForApps && { visibility: ['app'] }) };
    // Hosts from before the extension was final read the flat key.
    return { meta: { ui, 'ui/resourceUri': resourceUri }, isStructured: true };
  }

  async onStart(server: McpServerHandle): Promise<void> {
    for (const tool of server
      .getDefinitions('tool')
      .filter(({ handler }) => Reflect.hasMetadata(VIEW, handler))) {
      const schema = (await server.describe(tool))?.outputSchema as JsonObject | undefined;
      if (schema && schema.type !== 'object')
        throw new Error(`${tool.name}: a view gets an object, so its outputSchema must describe one`);
    }
  }

  async onList({ kind, connection }: McpList, next: () => Promise<JsonObject[]>): Promise<JsonObject[]> {
    const entries = await next();
    if (kind === 'resourceTemplate')
      return entries.filter(({ uriTemplate }) => !String(uriTemplate).startsWith(OWN_URI));
    if (showsViews(connection)) return entries;
    const server = this.servers.get(connection.serverId);
    // Not by the entry: old revisions list no `_meta`.
    return entries.filter(({ name, uri }) =>
      kind === 'tool'
        ? !isAppOnly(server?.getDefinition('tool', name as string))
        : !String(uri).startsWith(OWN_URI),
    );
  }

  private serve(view: View, tool: McpDefinition, serverId: string): string {
    const registry = this.moduleRef.get<McpRegistry>(getMcpRegistryToken(serverId), { strict: false });
    const shared = {
      name: `${tool.name}_view`,
      mimeType: VIEW_TYPE,
      guardedLike: tool,
      decorators: [SetMetadata(VIEW_READ, true)],
    };
    const read: McpHandler = ({ hash }, { connection }) =>
      view.read(hash ? view.uriWith(hash as string) : view.uri, connection);
    registry.addResource({ ...shared, uri: view.uri, meta: { ui: view.ui } }, read);
    registry.addResourceTemplate({ ...shared, uriTemplate: view.uriTemplate }, read);
    return view.uri;
  }
}

import { unescape } from 'node:querystring';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpHooks, McpServerHandle } from '../../core/extension-api.js';
import type { McpRegistry } from '../../nest/discovery/mcp-registry.js';
import type { ResourceOptions } from '../../options/definition-options.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import { Content } from '../../results/content.js';
import type { JsonObject } from '../../utils/json.js';
import { type Skill, type SkillFile, uriOf } from './skill-loader.js';

export type AccessOf = (
  skill: Skill,
) => Pick<ResourceOptions, 'scopes' | 'public'> & { decorators: MethodDecorator[] };

const unknown = (what: string, value: unknown): McpException =>
  new McpException(
    McpErrorCode.InvalidParams,
    `Unknown ${what}: ${JSON.stringify(String(value).slice(0, 120))}`,
  );

/** What a caller is shown depends on who they are. */
const uncached = (result: JsonObject, { era }: McpConnection): JsonObject =>
  era === 'stateless' ? { ...result, ttlMs: 0, cacheScope: 'private' } : result;

/** Clients differ in what they percent-encode. */
const decoded = (uri: unknown): string => unescape(String(uri)).replace(/\/$/, '');

/** Serves each file of a skill as a resource, and the three methods that describe them. */
export class SkillsExtension implements McpHooks {
  private server: McpServerHandle | undefined = undefined;

  constructor(
    private readonly skills: readonly Skill[],
    private readonly accessOf: AccessOf,
    private readonly registry: McpRegistry,
  ) {}

  onStart(server: McpServerHandle): void {
    this.server = server;
    for (const skill of this.skills) {
      const [manifest, ...others] = skill.files;
      const { name, description } = skill.frontmatter as { name: string; description: string };
      this.add(manifest!, { name, description, ...this.accessOf(skill) });
      const guardedLike = server.getDefinition('resource', manifest!.uri);
      for (const file of others) this.add(file, { name: file.path.join('/'), guardedLike });
    }
  }

  protected async list({ cursor }: JsonObject, connection: McpConnection): Promise<JsonObject> {
    if (cursor) throw unknown('cursor', cursor);
    const entries = await Promise.all(this.skills.map((skill) => this.entryOf(skill, connection)));
    return uncached({ skills: entries.filter(Boolean) }, connection);
  }

  protected async get({ uri }: JsonObject, connection: McpConnection): Promise<JsonObject> {
    const wanted = decoded(uri);
    const found = this.skills.find(({ files }) => decoded(files[0]!.uri) === wanted);
    const skill = found && (await this.entryOf(found, connection));
    if (!skill) throw unknown('skill', uri);
    return uncached({ skill }, connection);
  }

  protected async readDirectory({ uri, cursor }: JsonObject, connection: McpConnection): Promise<JsonObject> {
    if (cursor) throw unknown('cursor', cursor);
    const prefix = `${decoded(uri)}/`;
    const depth = prefix.split('/').length - 2;
    const children = new Map<string, JsonObject>();
    for (const file of this.skills.flatMap(({ files }) => files)) {
      const listed = decoded(file.uri).startsWith(prefix) && (await this.describe(file, connection));
      if (!listed) continue;
      const path = file.path.slice(0, depth);
      const child = uriOf(path);
      children.set(
        child,
        child === file.uri ? listed : { uri: child, name: path.at(-1), mimeType: 'inode/directory' },
      );
    }
    if (children.size === 0) throw unknown('directory', uri);
    return uncached({ resources: [...children.values()] }, connection);
  }

  private add(
    { uri, size, contents }: SkillFile,
    options: Omit<Parameters<McpRegistry['addResource']>[0], 'uri'>,
  ): void {
    this.registry.addResource({ ...options, uri, size, mimeType: contents.mimeType }, () =>
      Content.resource({ uri, ...contents }),
    );
  }

  private async describe({ uri }: SkillFile, connection: McpConnection): Promise<JsonObject | undefined> {
    const definition = this.server?.getDefinition('resource', uri);
    return definition && this.server!.describe(definition, connection);
  }

  private async entryOf(
    { files, frontmatter }: Skill,
    connection: McpConnection,
  ): Promise<JsonObject | undefined> {
    const resources: JsonObject[] = [];
    for (const file of files) {
      if (await this.describe(file, connection))
        resources.push({ uri: file.uri, digest: file.digest, size: file.size });
      else if (resources.length === 0) return undefined;
    }
    return { uri: files[0]!.uri, frontmatter, resources };
  }
}

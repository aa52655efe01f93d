import { applyDecorators, type DynamicModule, Module } from '@nestjs/common';
import { McpConnection } from '../../context/mcp-connection.js';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import { McpMethod } from '../../decorators/method.decorators.js';
import { McpContext, McpParams } from '../../decorators/parameter.decorators.js';
import { getMcpRegistryToken } from '../../injection.js';
import type { McpRegistry } from '../../nest/discovery/mcp-registry.js';
import type { JsonObject } from '../../utils/json.js';
import { loadSkills, type Skill } from './skill-loader.js';
import { type AccessOf, SkillsExtension } from './skills.extension.js';

/** Who may read a skill. */
export interface McpSkillAccess {
  /** OAuth scopes that the caller must have. */
  scopes?: readonly string[];
  /** With `auth.optional`, callers without a token may read it. */
  public?: boolean;
  /** Such as `UseGuards(…)` or the app's `Roles('admin')`. */
  decorators?: MethodDecorator[];
}

/** The options of `McpSkillsModule`. What it says of access holds for every skill, and for listing them. */
export interface McpSkillsOptions extends McpSkillAccess {
  /** Each folder inside it that has a `SKILL.md` is a skill. A path from the working directory, or a `file:` URL. */
  directory: string | URL;
  /** More for single skills, by the path of their folder inside `directory`. */
  skills?: Readonly<Record<string, McpSkillAccess>>;
  /** In an app that has several servers. */
  serverId?: string;
}

const PARAMS = {
  type: 'object',
  properties: { uri: { type: 'string' }, cursor: { type: 'string' } },
  additionalProperties: true,
};

function load({ directory, skills: single = {}, serverId: _serverId, ...shared }: McpSkillsOptions): Skill[] {
  const problems: string[] = [];
  const skills = loadSkills(directory, problems);
  for (const name of problems.length > 0 ? [] : Object.keys(single))
    if (!skills.some(({ path }) => path.join('/') === name))
      problems.push(`skills names ${name}, which is no skill's folder`);
  for (const name of [shared, ...Object.values(single)].flatMap(Object.keys))
    if (!['scopes', 'public', 'decorators'].includes(name)) problems.push(`${name} is not an option`);
  if (problems.length > 0) throw new Error(`McpSkillsModule cannot start:\n- ${problems.join('\n- ')}`);
  return skills;
}

/** Serves folders of instructions that teach a model how to use the server. */
@Module({})
export class McpSkillsModule {
  /** Import it beside `McpModule`. */
  static forRoot(options: McpSkillsOptions): DynamicModule {
    const { serverId = 'default', scopes = [], decorators = [] } = options;
    const accessOf: AccessOf = ({ path }) => {
      const own = options.skills?.[path.join('/')] ?? {};
      return {
        scopes: [...scopes, ...(own.scopes ?? [])],
        public: own.public ?? (options.public && !own.scopes),
        decorators: [...decorators, ...(own.decorators ?? [])],
      };
    };
    // Like any list, these are open to whoever may connect.
    const Method = (name: string): MethodDecorator =>
      applyDecorators(
        McpMethod(name, { scopes, public: scopes.length === 0, inputSchema: PARAMS }),
        ...decorators,
      );

    @McpExtension({ id: 'io.modelcontextprotocol/skills', capability: { directoryRead: true }, serverId })
    class Skills extends SkillsExtension {
      @Method('skills/list')
      listSkills(
        @McpParams() params: JsonObject,
        @McpContext(McpConnection) connection: McpConnection,
      ): Promise<JsonObject> {
        return this.list(params, connection);
      }

      @Method('skills/get')
      getSkill(
        @McpParams() params: JsonObject,
        @McpContext(McpConnection) connection: McpConnection,
      ): Promise<JsonObject> {
        return this.get(params, connection);
      }

      @Method('resources/directory/read')
      listDirectory(
        @McpParams() params: JsonObject,
        @McpContext(McpConnection) connection: McpConnection,
      ): Promise<JsonObject> {
        return this.readDirectory(params, connection);
      }
    }
    const useFactory = (registry: McpRegistry): Skills => new Skills(load(options), accessOf, registry);
    return {
      module: McpSkillsModule,
      providers: [{ provide: Skills, inject: [getMcpRegistryToken(serverId)], useFactory }],
    };
  }
}

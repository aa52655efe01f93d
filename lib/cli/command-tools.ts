import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { DiscoveryService, HttpAdapterHost, MetadataScanner } from '@nestjs/core';
import { type CommandMetadata, CommandRunner, InquirerService } from 'nest-commander';
import { McpServers } from '../mcp-core.module.js';
import { McpRegistry } from '../nest/discovery/mcp-registry.js';
import { DEFAULT_SERVER_ID } from '../options/settings.js';
import type { JsonObject } from '../utils/json.js';
import { toPortableName } from '../utils/tool-name.js';
import type { McpCliOptions } from './cli-options.js';
import { readInputs } from './command-inputs.js';
import { parseCall } from './command-line.js';
import { type CommandModel, lineageOf, readCommands } from './command-model.js';
import { currentRun, NO_TERMINAL, runIsolated } from './process-isolation.js';

export const CLI_OPTIONS = 'McpCliOptions';
export const CLI_REGISTRY = 'McpCliRegistry';

interface Question {
  name: string;
  askAnswered?: boolean;
  when?: boolean | ((answers: JsonObject) => unknown);
}

const isRoot = ({ runner }: CommandModel): boolean =>
  Reflect.hasMetadata('CommandBuilder:RootCommand:Meta', runner.constructor);

/** nest-commander does not pass `hidden` on for a sub-command, so its metadata is read. */
const isDeclaredHidden = ({ runner }: CommandModel): boolean =>
  ['Command', 'Subcommand'].some(
    (kind) =>
      (Reflect.getMetadata(`CommandBuilder:${kind}:Meta`, runner.constructor) as CommandMetadata | undefined)
        ?.options?.hidden,
  );

function toolNameOf(model: CommandModel): string {
  const path = lineageOf(model).filter((level) => level === model || !isRoot(level));
  return toPortableName(path.map(({ command }) => command.name() || 'run').join('_'));
}

/** Adds a tool for each command, once nest-commander has built them. */
@Injectable()
export class CommandTools implements OnApplicationBootstrap {
  constructor(
    @Inject(CLI_OPTIONS) private readonly options: McpCliOptions,
    @Inject(CLI_REGISTRY) private readonly registry: McpRegistry,
    @Inject(DiscoveryService) private readonly discovery: DiscoveryService,
    @Inject(MetadataScanner) private readonly scanner: MetadataScanner,
    @Inject(HttpAdapterHost) private readonly adapterHost: HttpAdapterHost,
    @Inject(McpServers) private readonly servers: McpServers,
  ) {}

  onApplicationBootstrap(): void {
    const instances = this.discovery.getProviders().map(({ instance }) => instance as unknown);
    const models = readCommands(
      instances.filter((instance) => instance instanceof CommandRunner),
      this.scanner,
    );
    const { include, exclude = [] } = this.options;
    const names = models.map(toolNameOf);
    const unknown = [...(include ?? []), ...exclude].filter((name) => !names.includes(name));
    // A misspelt exclusion would leave the command open.
    if (unknown.length > 0)
      throw new Error(`No command is named ${unknown.join(', ')}; the names are ${names.join(', ')}`);
    const server = [...this.servers].find(
      ({ settings }) => settings.serverId === (this.options.serverId ?? DEFAULT_SERVER_ID),
    );
    if (!include && this.adapterHost.httpAdapter && server?.settings.extras.path !== false)
      throw new Error(
        `Over HTTP, name the commands to expose with McpCliModule.register({ include }); the names are ${names.join(', ')}`,
      );
    const isNamedIn = (list: readonly string[], model: CommandModel): boolean =>
      lineageOf(model).some(
        (level) => (level === model || !isRoot(level)) && list.includes(toolNameOf(level)),
      );
    for (const model of models) {
      giveEachCallItsCommand(model);
      const isHidden = lineageOf(model).some(
        (level) => isDeclaredHidden(level) && !include?.includes(toolNameOf(level)),
      );
      if ((!include || isNamedIn(include, model)) && !isNamedIn(exclude, model) && !isHidden)
        this.addTool(model);
    }
    for (const service of instances.filter((instance) => instance instanceof InquirerService))
      refusePrompts(service);
  }

  private addTool(model: CommandModel): void {
    const name = toolNameOf(model);
    const inputs = readInputs(model, (input) => this.options.types?.[`${name}.${input}`]);
    this.registry.addTool(
      { name, description: model.command.description() || undefined, inputSchema: inputs.schema },
      (args, { cancellation }) =>
        runIsolated(async (run) => {
          const { params, options } = parseCall(model, inputs, args, run.commands);
          await model.runner.run(params, options);
        }, cancellation.signal),
    );
  }
}

/** Commands read their own and their parents' options from `this.command`. */
function giveEachCallItsCommand({ runner, command }: CommandModel): void {
  Object.defineProperty(runner, 'command', {
    configurable: true,
    get: () => currentRun()?.commands.get(runner) ?? command,
  });
}

/** A question that the options have answered is no prompt, and passes. */
function refusePrompts(service: InquirerService): void {
  const { inquirer } = service;
  const prompt = async (questions: Question | Question[], answers: JsonObject = {}): Promise<JsonObject> => {
    for (const { name, askAnswered, when = true } of [questions].flat()) {
      if (answers[name] !== undefined && !askAnswered) continue;
      if (typeof when === 'function' ? await when(answers) : when)
        throw new Error(`${NO_TERMINAL} It asks for "${name}".`);
    }
    return answers;
  };
  Object.defineProperty(service, 'inquirer', {
    configurable: true,
    get: () => (currentRun() ? { ...inquirer, prompt } : inquirer),
  });
}

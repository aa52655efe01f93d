import type { MetadataScanner } from '@nestjs/core';
import type { CommandRunner } from 'nest-commander';

/** Commander's classes, as the version that nest-commander depends on has them. */
export type Command = Parameters<CommandRunner['setCommand']>[0];
export type CommandOption = Command['options'][number];

/** What `@Option` declared: its parser, and the key under which `run` gets the value. */
export interface DeclaredOption {
  readonly key: string | undefined;
  readonly parser: Function;
  readonly returnType: unknown;
}

/** A command as nest-commander has built it. */
export interface CommandModel {
  readonly runner: CommandRunner;
  readonly command: Command;
  readonly parent: CommandModel | undefined;
  /** By flags. */
  readonly declared: ReadonlyMap<string, DeclaredOption>;
}

export function readCommands(runners: readonly CommandRunner[], scanner: MetadataScanner): CommandModel[] {
  const built = new Map(
    runners.map((runner) => [(runner as unknown as { command?: Command }).command, runner]),
  );
  built.delete(undefined);

  function modelOf(command: Command): CommandModel {
    const runner = built.get(command)!;
    const declared = new Map<string, DeclaredOption>();
    for (const name of scanner.getAllMethodNames(Object.getPrototypeOf(runner) as object)) {
      const parser = (runner as unknown as Record<string, Function>)[name]!;
      const option = Reflect.getMetadata('CommandBuilder:Option:Meta', parser) as
        { flags: string; name?: string } | undefined;
      if (option)
        declared.set(option.flags, {
          key: option.name,
          parser,
          returnType: Reflect.getMetadata('design:returntype', runner, name),
        });
    }
    return {
      runner,
      command,
      declared,
      parent: command.parent && built.has(command.parent) ? modelOf(command.parent) : undefined,
    };
  }

  return [...built.keys()].map((command) => modelOf(command!));
}

/** The command and its ancestors, the outermost first. */
export function lineageOf(model: CommandModel): CommandModel[] {
  return model.parent ? [...lineageOf(model.parent), model] : [model];
}

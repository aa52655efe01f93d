import { ToolCallException } from '../protocol/exceptions.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import type { CommandInputs, OptionInput } from './command-inputs.js';
import { type Command, type CommandModel, type CommandOption, lineageOf } from './command-model.js';

/** A call's own copies of the commands on its path, parsed, since Commander keeps what it parsed on the command. */
export function parseCall(
  model: CommandModel,
  inputs: CommandInputs,
  args: JsonObject,
  copies: Map<CommandModel['runner'], Command>,
): { params: string[]; options: JsonObject } {
  let copy: Command | null = null;
  for (const level of lineageOf(model)) {
    const own = inputs.options.filter(
      ({ owner, name }) => owner.runner === level.runner && getOwn(args, name) !== undefined,
    );
    const parent: Command | null = copy;
    copy = level.command
      .createCommand(level.command.name())
      .description(level.command.description())
      .allowExcessArguments()
      .helpOption(false);
    copies.set(level.runner, copy);
    for (const option of level.command.options) copy.addOption(withOwnDefault(option));
    // After `--` nothing is read as an option.
    copy.parse(
      [
        ...own.flatMap((input) => wordsFor(input, args[input.name])),
        '--',
        ...(level === model ? positionalWords(inputs, args) : []),
      ],
      { from: 'user' },
    );
    for (const { name, schema } of own) {
      // A flag cannot say what is the opposite of its default.
      if (
        typeof args[name] === 'boolean' &&
        schema.default === !args[name] &&
        copy.getOptionValue(name) === schema.default
      )
        copy.setOptionValue(name, args[name]);
    }
    copy.parent = parent;
  }
  const keyOf = (name: string): string => {
    const option = model.command.options.findLast((candidate) => candidate.attributeName() === name);
    return (option && model.declared.get(option.flags)?.key) || name;
  };
  return {
    params: copy!.args,
    options: Object.fromEntries(Object.entries(copy!.opts()).map(([name, value]) => [keyOf(name), value])),
  };
}

/** A parser that collects values adds them to the default. */
function withOwnDefault(option: CommandOption): CommandOption {
  const { defaultValue } = option as { defaultValue?: unknown };
  const isData = [Array, Object, Map, Set].includes(defaultValue?.constructor as never);
  return isData
    ? (Object.create(option, { defaultValue: { value: structuredClone(defaultValue) } }) as CommandOption)
    : option;
}

function wordsFor({ positive, negative }: OptionInput, value: unknown): string[] {
  if (positive?.required || positive?.optional)
    return [value].flat().flatMap((item) => attach(positive, String(item)));
  const flag = value ? positive : negative;
  return flag ? [(flag.long ?? flag.short)!] : [];
}

/** In one word with its option, so that a value which starts with a dash stays a value. */
function attach({ long, short }: CommandOption, value: string): string[] {
  if (long) return [`${long}=${value}`];
  return value === '' ? [short!, ''] : [short! + value];
}

function positionalWords({ positionals }: CommandInputs, args: JsonObject): string[] {
  const values = positionals.map(({ name }) => getOwn(args, name));
  const given = values.slice(0, values.findLastIndex((value) => value !== undefined) + 1);
  const gap = given.indexOf(undefined);
  if (gap >= 0)
    throw new ToolCallException(
      `${positionals[gap]!.name} is required when ${positionals[given.length - 1]!.name} is given`,
    );
  return given.flat().map(String);
}

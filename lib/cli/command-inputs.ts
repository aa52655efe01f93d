import type { JsonSchema } from '../protocol/wire-types.js';
import type { CliValueType } from './cli-options.js';
import { type CommandModel, type CommandOption, type DeclaredOption, lineageOf } from './command-model.js';

interface Input {
  readonly name: string;
  readonly schema: JsonSchema;
  readonly isRequired: boolean;
}

/** An option, with its negation if it has one. */
export interface OptionInput extends Input {
  readonly owner: CommandModel;
  readonly positive: CommandOption | undefined;
  readonly negative: CommandOption | undefined;
}

export interface CommandInputs {
  readonly options: readonly OptionInput[];
  readonly positionals: readonly Input[];
  readonly schema: JsonSchema;
}

type TypeOverride = (name: string) => CliValueType | undefined;

/** A command's positionals and options, and those of its ancestors, as the properties of one schema. */
export function readInputs(model: CommandModel, overrideOf: TypeOverride): CommandInputs {
  const options = new Map<string, OptionInput>();
  for (const owner of lineageOf(model)) {
    for (const name of new Set(
      owner.command.options
        .filter(({ flags }) => owner.declared.has(flags))
        .map((option) => option.attributeName()),
    )) {
      options.set(name, optionInput(owner, name, overrideOf(name)));
    }
  }
  const positionals = positionalsOf(model, overrideOf).map((input) =>
    options.has(input.name) ? { ...input, name: `${input.name}Argument` } : input,
  );
  const inputs = [...positionals, ...options.values()];
  const required = inputs.filter(({ isRequired }) => isRequired).map(({ name }) => name);
  const properties = Object.fromEntries(inputs.map(({ name, schema }) => [name, schema]));
  // Through JSON, which leaves out what is undefined.
  const schema = JSON.stringify({
    type: 'object',
    properties,
    required: required.length > 0 ? required : undefined,
    additionalProperties: false,
  });
  return { options: [...options.values()], positionals, schema: JSON.parse(schema) as JsonSchema };
}

function positionalsOf({ command, runner }: CommandModel, overrideOf: TypeOverride): Input[] {
  const declared = command.registeredArguments.map((argument): Input => {
    const name = argument.name().replace(/[^\w-]/g, '_');
    const item = { type: overrideOf(name) ?? 'string' };
    const schema = argument.variadic
      ? { type: 'array', items: item, minItems: argument.required ? 1 : undefined }
      : item;
    return {
      name,
      schema: { ...schema, description: argument.description || undefined },
      isRequired: argument.required,
    };
  });
  // nest-commander also passes on what was never declared, to a `run` that names its first parameter.
  const readsUndeclared = declared.length === 0 && /^[^(]*\(\s*[[a-z$]/i.test(runner.run.toString());
  return readsUndeclared
    ? [
        {
          name: 'args',
          schema: { type: 'array', items: { type: 'string' }, description: 'Positional arguments' },
          isRequired: false,
        },
      ]
    : declared;
}

function optionInput(owner: CommandModel, name: string, override: CliValueType | undefined): OptionInput {
  const [positive, negative] = [false, true].map((negate) =>
    owner.command.options.find((option) => option.attributeName() === name && option.negate === negate),
  );
  const option = (positive ?? negative)!;
  const { description, defaultValue, mandatory, envVar } = option as CommandOption & {
    defaultValue: unknown;
    envVar?: string;
  };
  const input = {
    name,
    owner,
    positive,
    negative,
    isRequired: mandatory && defaultValue === undefined && !envVar,
  };
  if (!option.required && !option.optional) {
    return {
      ...input,
      schema: {
        type: 'boolean',
        description: description || undefined,
        default: defaultValue ?? (positive ? undefined : true),
      },
    };
  }
  const declared = owner.declared.get(option.flags)!;
  const isList = option.variadic || (declared.returnType === Array && declared.parser.length > 1);
  const item = option.argChoices
    ? { type: 'string', enum: option.argChoices.map(String) }
    : { type: override ?? valueTypeOf(declared, defaultValue, isList) };
  const fits =
    [defaultValue].flat().every((value) => typeof value === item.type.replace('integer', 'number')) &&
    Array.isArray(defaultValue) === isList;
  return {
    ...input,
    schema: {
      ...(isList ? { type: 'array', items: item } : item),
      description: description || undefined,
      default: fits ? defaultValue : undefined,
    },
  };
}

/** A parser takes text, so the type of what it makes is the best sign of what the text means. */
function valueTypeOf(
  { parser, returnType }: DeclaredOption,
  defaultValue: unknown,
  isList: boolean,
): CliValueType {
  const source = parser.toString();
  const isUntold = returnType === undefined || returnType === Object || isList;
  const fallback = typeof [defaultValue].flat()[0];
  if (returnType === Boolean || (isUntold && fallback === 'boolean')) return 'boolean';
  if (
    returnType !== Number &&
    !(isUntold && (fallback === 'number' || /\b(parseInt|parseFloat|Number)\(/.test(source)))
  )
    return 'string';
  return /\bparseInt\(/.test(source) ? 'integer' : 'number';
}

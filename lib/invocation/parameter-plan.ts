import { type PipeTransform, type Type, ValidationPipe } from '@nestjs/common';
import type { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { FRAMEWORK_TYPES, type FrameworkType } from '../context/framework-types.js';
import type { DeclaredParameter, PipeReference } from '../decorators/metadata.js';
import { DefinitionError, ProblemList } from '../protocol/exceptions.js';
import { getOwn, type JsonObject } from '../protocol/json.js';
import { argumentField } from '../schema/dto/argument-field.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Field } from '../schema/shape/shape.js';
import type { SchemaSource } from '../schema/value-options.js';
import type { MethodHost } from './method-host.js';
import {
  bindNestParameter,
  type NestParameter,
  readNestParameters,
  reflectedTypesOf,
} from './nest-parameters.js';
import type { Parameter, ParameterPlan } from './parameter.js';

/** What binding needs from the app. */
export interface BindingKit {
  readonly requestReader: RouteParamsFactory;
  /** What `overrideProvider` put in a framework type's place, if anything. */
  overrideOf(type: FrameworkType): unknown;
}

/** One parameter, with everything that was said about it. */
export interface Slot {
  readonly index: number;
  readonly declared: DeclaredParameter | undefined;
  readonly nest: NestParameter | undefined;
  readonly reflected: unknown;
}

export interface PlanOptions {
  /** The decorator to name in advice. */
  readonly decorator: 'ToolArg' | 'PromptArg' | 'ResourceArg';
  readonly inputSchema?: SchemaSource;
  /** Those of a resource's template. */
  readonly variables?: readonly { name: string; isOptional: boolean; isExploded: boolean }[];
}

/** Binds each parameter, leaving to `bindOwn` those that are neither a framework type nor read from the request. */
export function bindParameters(
  host: MethodHost,
  kit: BindingKit,
  bindOwn: (slot: Slot) => Parameter | undefined,
): Parameter[] {
  const reflectedTypes = reflectedTypesOf(host) ?? [];
  const nestParameters = readNestParameters(host);
  const { parameters: declaredParameters } = host.metadata;
  const lastDecorated = Math.max(-1, ...nestParameters.keys(), ...declaredParameters.keys());
  const problems = new ProblemList();
  const parameters = Array.from(
    { length: Math.max(reflectedTypes.length, host.method.length, lastDecorated + 1) },
    (_, index) =>
      problems.attempt(`parameter ${index + 1}`, () => {
        const slot = {
          index,
          declared: declaredParameters.get(index),
          nest: nestParameters.get(index),
          reflected: reflectedTypes[index],
        };
        const type = (
          slot.declared?.kind === 'framework'
            ? slot.declared.type
            : !slot.declared && !slot.nest && slot.reflected
        ) as FrameworkType;
        if (FRAMEWORK_TYPES.includes(type)) return bindFrameworkType(type, kit);
        const parameter =
          bindOwn(slot) ?? (slot.nest && bindNestParameter(slot.nest, slot.reflected, kit.requestReader));
        if (parameter) return parameter;
        throw new DefinitionError(
          'nothing says what to pass. Decorate it, as in @ToolArg(\'name\'), or add "plugins": ["nest-mcp-server"] to nest-cli.json. ' +
            'A framework type needs a plain import, not "import type", or else @McpContext(Progress)',
        );
      }),
  );
  problems.throwIfAny();
  return parameters as Parameter[];
}

function bindFrameworkType(type: FrameworkType, kit: BindingKit): Parameter {
  const override = kit.overrideOf(type);
  return { read: ({ call }) => override ?? new type(() => call) };
}

/** The module has validated these values, and a second pass would run each `@Transform` again. */
function withoutValidationPipes(pipes: PipeTransform[]): PipeTransform[] {
  return pipes.filter((pipe) => pipe.transform !== ValidationPipe.prototype.transform);
}

export function argumentParameter(
  name: string | undefined,
  pipes: readonly PipeReference[],
  reflected: unknown,
): Parameter {
  if (
    pipes.some(
      (pipe) => (pipe as { validatorOptions?: { groups?: string[] } }).validatorOptions?.groups?.length,
    )
  ) {
    throw new DefinitionError(
      'a schema cannot follow the groups of a ValidationPipe; give this method a DTO of its own',
    );
  }
  return {
    read: name === undefined ? ({ values }) => values : ({ values }) => getOwn(values as JsonObject, name),
    piping: {
      pipes,
      metadata: { type: 'custom', data: name, metatype: reflected as Type },
      arrange: withoutValidationPipes,
    },
  };
}

export function planParameters(host: MethodHost, kit: BindingKit, options: PlanOptions): ParameterPlan {
  const { decorator, variables } = options;
  const whole = [...host.metadata.parameters].find(([, parameter]) => parameter.kind === 'all');
  const source =
    options.inputSchema ?? host.metadata.inputSchema ?? (whole && dtoOf(host, whole[0], decorator));
  const given = source && InputSchema.from(source);
  const fields: Field[] = [];

  const parameters = bindParameters(host, kit, ({ declared, reflected }) => {
    if (declared?.kind === 'all') return argumentParameter(undefined, declared.pipes, reflected);
    if (declared?.kind !== 'one') return undefined;
    const { name, pipes } = declared;
    if (typeof name !== 'string' || !name)
      throw new DefinitionError(`@${decorator} needs the argument's name`);
    if (given) {
      if (!getOwn((given.jsonSchema.properties ?? {}) as JsonObject, name))
        throw new DefinitionError(`"${name}" is not a property of the input schema`);
    } else if (fields.some((field) => field.name === name)) {
      throw new DefinitionError(`the argument "${name}" is bound twice; rename one`);
    } else {
      const remedy = `@${decorator}('${name}', …)`;
      const variable = variables?.find((candidate) => candidate.name === name);
      const described = variable?.isExploded
        ? { type: [String] as const, ...declared.options }
        : declared.options;
      if (variable?.isExploded && reflected === String)
        throw new DefinitionError(
          `{${name}*} gives a string[]; for one string that spans "/", write {+${name}}`,
        );
      fields.push(argumentField(name, { options: described, reflected }, remedy, variable?.isOptional));
    }
    return argumentParameter(name, pipes, reflected);
  });
  return {
    input: given ?? InputSchema.fromShape({ kind: 'object', model: { name: 'Arguments', fields } }),
    parameters,
  };
}

function dtoOf(host: MethodHost, index: number, decorator: string): SchemaSource {
  const reflected = reflectedTypesOf(host)?.[index];
  if (typeof reflected === 'function' && reflected !== Object) return reflected as Type;
  throw new DefinitionError(
    `parameter ${index + 1}: the type of @${decorator}s() is unknown. Make it a DTO class, give inputSchema, or build with the compiler plugin`,
  );
}

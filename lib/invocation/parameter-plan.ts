import { type PipeTransform, type Type, ValidationPipe } from '@nestjs/common';
import type { RouteParamsFactory } from '@nestjs/core/router/route-params-factory.js';
import { FRAMEWORK_TYPES, type FrameworkType } from '../context/framework-types.js';
import type { DeclaredParameter, PipeReference } from '../decorators/metadata.js';
import { DefinitionError, ProblemList } from '../protocol/definition-errors.js';
import { getOwn, type JsonObject } from '../protocol/json.js';
import { argumentField, withInitial } from '../schema/dto/argument-field.js';
import type { Evidence } from '../schema/dto/value-shape.js';
import type { ParameterSpec } from '../schema/inferred/signature.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Field } from '../schema/shape/shape.js';
import { asStandardSchema } from '../schema/standard-schema.js';
import type { McpValueOptions, SchemaSource } from '../schema/value-options.js';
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
  /** What the compiler plugin read. */
  readonly spec: ParameterSpec | undefined;
}

/** All that is known of a parameter's type. */
export function evidenceOf(
  { inferred }: MethodHost,
  { reflected, spec }: Slot,
  options: McpValueOptions | undefined,
): Evidence {
  return {
    options,
    reflected,
    description: spec?.description,
    inferred: spec?.type && !options?.type ? inferred!.shapeOf(spec.type, 'input') : undefined,
  };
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
  const specs = host.inferred?.spec.parameters ?? [];
  const lastDecorated = Math.max(specs.length - 1, ...nestParameters.keys(), ...declaredParameters.keys());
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
          spec: specs[index],
        };
        const type = frameworkTypeOf(slot);
        if (type) return bindFrameworkType(type, kit);
        const parameter =
          bindOwn(slot) ?? (slot.nest && bindNestParameter(slot.nest, slot.reflected, kit.requestReader));
        if (parameter) return parameter;
        throw new DefinitionError(
          'nothing says what to pass. Decorate it, as in @ToolArg(\'name\'), or add "plugins": ["nest-mcp-server"] to nest-cli.json. ' +
            'Vitest and jest do not read that file, and need the plugin in their own configuration. ' +
            'A framework type needs a plain import, not "import type", or else @McpContext(Progress)',
        );
      }),
  );
  problems.throwIfAny();
  return parameters as Parameter[];
}

function frameworkTypeOf({ declared, nest, reflected, spec }: Slot): FrameworkType | undefined {
  if (declared?.kind === 'framework') return FRAMEWORK_TYPES.find((type) => type === declared.type);
  return declared || nest
    ? undefined
    : FRAMEWORK_TYPES.find((type) => type === reflected || type.name === spec?.frameworkType);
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

/** With the compiler plugin, a parameter without a decorator is an argument of its own name, or all of them if destructured. */
function declarationOf({ declared, nest, spec }: Slot): DeclaredParameter | undefined {
  if (declared || nest || !spec) return declared;
  return spec.isDestructured
    ? { kind: 'all', pipes: [] }
    : { kind: 'one', name: spec.name, options: {}, pipes: [] };
}

export function planParameters(host: MethodHost, kit: BindingKit, options: PlanOptions): ParameterPlan {
  const { decorator, variables } = options;
  const named: [Slot, DeclaredParameter & { kind: 'one' }][] = [];
  const wholes: Slot[] = [];
  const problems = new ProblemList();
  const parameters = problems.attempt('', () =>
    bindParameters(host, kit, (slot) => {
      const declared = declarationOf(slot);
      if (declared?.kind === 'all') wholes.push(slot);
      else if (declared?.kind === 'one') named.push([slot, declared]);
      else return undefined;
      return argumentParameter(
        declared.kind === 'one' ? declared.name : undefined,
        declared.pipes,
        slot.reflected,
      );
    }),
  );
  const source = options.inputSchema ?? host.metadata.inputSchema;
  const [whole] = wholes;
  const given = source
    ? InputSchema.from(source)
    : whole && problems.attempt(`parameter ${whole.index + 1}`, () => schemaOfWhole(host, whole, decorator));
  const fields: Field[] = [];

  function addArgument(slot: Slot, { name, options: declared }: DeclaredParameter & { kind: 'one' }): void {
    if (typeof name !== 'string' || !name)
      throw new DefinitionError(`@${decorator} needs the argument's name`);
    if (source || whole) {
      if (!given || getOwn((given.jsonSchema.properties ?? {}) as JsonObject, name)) return;
      throw new DefinitionError(`"${name}" is not a property of the input schema`);
    }
    if (fields.some((field) => field.name === name))
      throw new DefinitionError(`the argument "${name}" is bound twice; rename one`);
    const variable = variables?.find((candidate) => candidate.name === name);
    if (variable?.isExploded && slot.reflected === String) {
      throw new DefinitionError(
        `{${name}*} gives a string[]; for one string that spans "/", write {+${name}}`,
      );
    }
    const described =
      variable?.isExploded && !slot.spec ? { type: [String] as const, ...declared } : declared;
    const isOptional = slot.spec ? slot.spec.isOptional : variable?.isOptional;
    fields.push(
      argumentField(
        name,
        evidenceOf(host, slot, described),
        `@${decorator}('${name}', …)`,
        isOptional,
        slot.spec?.initial,
      ),
    );
  }

  for (const [slot, declared] of named)
    problems.attempt(`parameter ${slot.index + 1}`, () => addArgument(slot, declared));
  problems.throwIfAny();
  return {
    input: given ?? InputSchema.fromShape({ kind: 'object', model: { name: 'Arguments', fields } }),
    parameters: parameters!,
  };
}

function schemaOfWhole(host: MethodHost, slot: Slot, decorator: string): InputSchema {
  const { reflected, spec } = slot;
  const { inferred } = asStandardSchema(reflected)
    ? { inferred: undefined }
    : evidenceOf(host, slot, undefined);
  if (inferred?.kind === 'object') {
    const initials = (spec?.initial ?? {}) as JsonObject;
    const fields = inferred.model.fields.map((field) => withInitial(field, getOwn(initials, field.name)));
    return InputSchema.fromShape({ kind: 'object', model: { ...inferred.model, fields } });
  }
  if (inferred) return InputSchema.fromShape(inferred);
  if (typeof reflected === 'function' && reflected !== Object) return InputSchema.from(reflected as Type);
  throw new DefinitionError(
    `the type of @${decorator}s() is unknown. Make it a DTO class, give inputSchema, or build with the compiler plugin`,
  );
}

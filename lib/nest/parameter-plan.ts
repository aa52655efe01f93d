import { type PipeTransform, type Type, ValidationPipe } from '@nestjs/common';
import type { DeclaredParameter, PipeReference } from '../decorators/metadata.js';
import { DefinitionError, ProblemList } from '../protocol/definition-errors.js';
import { getOwn, type JsonObject } from '../protocol/json.js';
import { argumentField, withInitial } from '../schema/dto/argument-field.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Field } from '../schema/shape/shape.js';
import { asStandardSchema } from '../schema/standard-schema.js';
import type { SchemaSource } from '../schema/value-options.js';
import type { MethodHost } from './method-host.js';
import { type BindingKit, bindParameters, evidenceOf, type Slot } from './parameter-binding.js';
import type { Parameter, ParameterPlan } from './parameter.js';

export interface PlanOptions {
  /** The decorator to name in advice. */
  readonly decorator: 'ToolArg' | 'PromptArg' | 'ResourceArg';
  readonly inputSchema?: SchemaSource;
  /** Those of a resource's template. */
  readonly variables?: readonly { name: string; isOptional: boolean; isExploded: boolean }[];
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
      if (!given || getOwn(given.properties, name)) return;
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
    input: given ?? InputSchema.fromFields(fields),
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

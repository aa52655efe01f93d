import type { Type } from '@nestjs/common';
import type { ClientRequest } from '../core/client-request.js';
import type { DeclaredParameter, PipeReference } from '../decorators/metadata.js';
import { argumentField, withInitial } from '../schema/dto/argument-field.js';
import { type DtoReader, dtoReaderFor } from '../schema/dto/dto-reader.js';
import { InputSchema } from '../schema/input-schema.js';
import type { Field } from '../schema/shape/shape.js';
import { asStandardSchema } from '../schema/standard-schema.js';
import type { SchemaSource } from '../schema/value-options.js';
import { DefinitionError, ProblemList } from '../utils/definition-errors.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import type { MethodHost } from './method-host.js';
import { type BindingKit, bindParameters, evidenceOf, type Slot } from './parameter-binding.js';
import type { Parameter, ParameterPlan } from './parameter.js';
import { ruleSelectionsOf, withoutSecondValidation } from './validation-pipes.js';

export interface PlanOptions {
  /** The decorator to name in advice. */
  readonly decorator: 'ToolArg' | 'PromptArg' | 'ResourceArg' | 'McpParams';
  readonly inputSchema?: SchemaSource;
  /** Those of a resource's template. */
  readonly variables?: readonly { name: string; isOptional: boolean; isExploded: boolean }[];
}

/** `built` tells, once the plan is whole, what the module builds the value from. */
export function argumentParameter(
  name: string | undefined,
  pipes: readonly PipeReference[],
  reflected: unknown,
  built: () => { input: InputSchema; source: unknown },
): Parameter {
  return {
    read: name === undefined ? ({ values }) => values : ({ values }) => getOwn(values as JsonObject, name),
    piping: {
      pipes,
      metadata: { type: 'custom', data: name, metatype: reflected as Type },
      arrange(applied) {
        const { input, source } = built();
        const schemas = [source, reflected].flatMap((each) => [each, asStandardSchema(each)]);
        const isBuilt = name === undefined || ![String, Number, Boolean].includes(reflected as never);
        return withoutSecondValidation(applied, {
          hasTransforms: input.hasTransforms && isBuilt,
          schemas: name === undefined ? schemas : [],
        });
      },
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
  const readerFor = (slot: Slot | undefined): DtoReader => {
    const own = slot?.declared && 'pipes' in slot.declared ? slot.declared.pipes : [];
    return dtoReaderFor({ selections: ruleSelectionsOf(kit.pipesOf(host, own)) });
  };
  const parameters = problems.attempt('', () =>
    bindParameters(host, kit, (slot) => {
      const declared = declarationOf(slot);
      if (declared?.kind === 'uri' && decorator === 'ResourceArg')
        return { read: ({ call }) => (call.client as ClientRequest).params.uri };
      if (declared?.kind === 'all') wholes.push(slot);
      else if (declared?.kind === 'one') named.push([slot, declared]);
      else return undefined;
      return argumentParameter(
        declared.kind === 'one' ? declared.name : undefined,
        declared.pipes,
        slot.reflected,
        () => ({ input, source }),
      );
    }),
  );
  const source = options.inputSchema ?? host.metadata.inputSchema;
  const [whole] = wholes;
  const given = source
    ? InputSchema.from(source, readerFor(whole))
    : whole &&
      problems.attempt(`parameter ${whole.index + 1}`, () =>
        schemaOfWhole(host, whole, readerFor(whole), decorator),
      );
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
        evidenceOf(host, slot, described, readerFor(slot)),
        readerFor(slot),
        `@${decorator}('${name}', …)`,
        isOptional,
        slot.spec?.initial,
      ),
    );
  }

  for (const [slot, declared] of named)
    problems.attempt(`parameter ${slot.index + 1}`, () => addArgument(slot, declared));
  problems.throwIfAny();
  const input: InputSchema = given ?? InputSchema.fromFields(fields);
  return { input, parameters: parameters! };
}

function schemaOfWhole(host: MethodHost, slot: Slot, reader: DtoReader, decorator: string): InputSchema {
  const { reflected, spec } = slot;
  const { inferred } = asStandardSchema(reflected)
    ? { inferred: undefined }
    : evidenceOf(host, slot, undefined, reader);
  if (inferred?.kind === 'object') {
    const initials = (spec?.initial ?? {}) as JsonObject;
    const fields = inferred.model.fields.map((field) => withInitial(field, getOwn(initials, field.name)));
    return InputSchema.fromShape({ kind: 'object', model: { ...inferred.model, fields } });
  }
  if (inferred) return InputSchema.fromShape(inferred);
  if (typeof reflected === 'function' && reflected !== Object)
    return InputSchema.from(reflected as Type, reader);
  if (decorator === 'McpParams') return InputSchema.fromShape({ kind: 'record', values: { kind: 'any' } });
  throw new DefinitionError(
    `the type of @${decorator}s() is unknown. Make it a DTO class, give inputSchema, or build with the compiler plugin`,
  );
}

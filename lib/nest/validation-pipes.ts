import { type ArgumentMetadata, type PipeTransform, type Type, ValidationPipe } from '@nestjs/common';
import type { ClassTransformOptions } from 'class-transformer';
import type { RuleSelection } from '../schema/dto/input-policy.js';

/** The protected fields in which a `ValidationPipe` keeps its options. */
export interface ValidationPipeOptions {
  readonly validatorOptions?: RuleSelection;
  readonly transformOptions?: ClassTransformOptions;
  readonly expectedType?: Type;
}

export function validationOptionsOf(pipes: readonly PipeTransform[]): ValidationPipeOptions[] {
  return pipes.filter((pipe) => pipe instanceof ValidationPipe) as unknown as ValidationPipeOptions[];
}

/** `undefined` if the pipes apply every rule, as the module does by itself. */
export function ruleSelectionsOf(pipes: readonly PipeTransform[]): RuleSelection[] | undefined {
  const selections = validationOptionsOf(pipes).map(({ validatorOptions: given = {} }) => ({
    groups: given.groups?.length ? given.groups : undefined,
    always: given.always,
    strictGroups: given.strictGroups,
    skipMissingProperties: given.skipMissingProperties,
    skipUndefinedProperties: given.skipUndefinedProperties,
    skipNullProperties: given.skipNullProperties,
    whitelist: given.whitelist,
  }));
  const selects = ({ whitelist: _whitelist, ...options }: RuleSelection): boolean =>
    Object.values(options).some(Boolean);
  return selections.some(selects) ? selections : undefined;
}

const probed = {
  body: new WeakMap<object, Promise<boolean>>(),
  custom: new WeakMap<object, Promise<boolean>>(),
};

/** Shows a pipe a class of our own, once, to see whether it builds values from the class that it is given. */
export function buildsMetatype(pipe: PipeTransform, type: 'body' | 'custom'): Promise<boolean> {
  async function probe(): Promise<boolean> {
    let isUsed = false;
    class Probe {
      static readonly isZodDto = true;
      static get schema(): undefined {
        isUsed = true;
        return undefined;
      }
      constructor() {
        isUsed = true;
      }
    }
    try {
      await pipe.transform({}, { type, metatype: Probe });
    } catch {
      // Only what it looked at matters.
    }
    return isUsed;
  }
  if (!probed[type].has(pipe.transform)) probed[type].set(pipe.transform, probe());
  return probed[type].get(pipe.transform)!;
}

/**
 * The pipes for a value that the module has validated and built from `source`. A validation pipe would run its
 * transforms a second time, so it is left out, or is not told the class if it may do more than validate.
 */
export async function withoutSecondValidation(
  pipes: readonly PipeTransform[],
  source: { readonly hasTransforms: boolean; readonly schemas: readonly unknown[] },
): Promise<PipeTransform[]> {
  const kept: PipeTransform[] = [];
  for (const pipe of pipes) {
    if (pipe.transform === ValidationPipe.prototype.transform) continue;
    if (!source.hasTransforms) kept.push(pipe);
    else if (Object.values(pipe).some((held) => held && source.schemas.includes(held))) continue;
    else kept.push((await buildsMetatype(pipe, 'custom')) ? untyped(pipe) : pipe);
  }
  return kept;
}

function untyped(pipe: PipeTransform): PipeTransform {
  return {
    transform: (value, metadata: ArgumentMetadata) =>
      pipe.transform(value, { ...metadata, metatype: Object }),
  };
}

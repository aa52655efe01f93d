import { HttpException } from '@nestjs/common';
import { TransformationType } from 'class-transformer';
import { McpException, ToolCallException } from '../../protocol/exceptions.js';
import { DefinitionError } from '../../utils/definition-errors.js';
import type { JsonObject } from '../../utils/json.js';
import { isThenable } from '../../utils/maybe-promise.js';
import type { Direction, TransformFn } from '../class-metadata/transformer-metadata.js';
import type { ValidationIssues } from '../validation-issues.js';
import type { Field, Shape } from './shape.js';

const NO_OPTIONS = Object.freeze({});
const BOOLEAN_TEXTS = [
  ['true', 'false'],
  ['1', '0'],
  ['yes', 'no'],
  ['Y', 'N'],
  ['on', 'off'],
].map(
  ([yes, no]) =>
    (value: unknown): string =>
      value ? yes! : no!,
);

/** Calls `@Transform` functions in turn, with what class-transformer would give them. */
export function applyTransforms(
  transforms: readonly TransformFn[],
  direction: Direction,
  given: unknown,
  key: string,
  obj: JsonObject,
): unknown {
  const type = direction === 'input' ? TransformationType.PLAIN_TO_CLASS : TransformationType.CLASS_TO_PLAIN;
  let value = given;
  for (const transform of transforms) value = transform({ value, key, obj, type, options: NO_OPTIONS });
  return value;
}

/**
 * Shows a field's transforms samples, once. If they read only text, as `value === 'true'` does, it gives what writes
 * a value as that text.
 */
export function textFormFor(
  transforms: readonly TransformFn[],
  key: string,
  kind: Shape['kind'],
): Field['asText'] {
  const read = (sample: unknown): unknown => {
    try {
      const result = applyTransforms(transforms, 'input', sample, key, { [key]: sample });
      return isThenable(result) ? void result.then(undefined, () => {}) : result;
    } catch {
      return undefined;
    }
  };
  if (kind === 'boolean') {
    const keeps = (write: (value: unknown) => unknown): boolean =>
      [true, false].every((value) => read(write(value)) === value);
    return keeps((value) => value) ? undefined : BOOLEAN_TEXTS.find(keeps);
  }
  if (kind === 'number' || kind === 'integer')
    return read(1) === undefined && typeof read('1') === 'number' ? String : undefined;
  if (kind !== 'array' || read([]) !== undefined || !['a,b', '[]'].some((text) => Array.isArray(read(text))))
    return undefined;
  throw new DefinitionError(
    'its @Transform reads only a query string, and cannot read a JSON array; return a value that is not a string as it is, or publish the field with @McpProperty({ type: String })',
  );
}

/** Runs a field's `@Transform` functions as `plainToInstance` does, once. */
export function runTransforms(
  { transforms = [], asText, name, property }: Field,
  given: unknown,
  source: JsonObject,
  issues: ValidationIssues,
): unknown {
  try {
    const text = given == null ? undefined : asText?.(given);
    return applyTransforms(
      transforms,
      'input',
      text ?? given,
      property!,
      text === undefined ? source : { ...source, [name]: text },
    );
  } catch (error) {
    if (error instanceof HttpException || error instanceof ToolCallException || error instanceof McpException)
      throw error;
    issues.add('constraint', () => 'has a value that cannot be read');
    return given;
  }
}

import { HttpException } from '@nestjs/common';
import { TransformationType } from 'class-transformer';
import { McpException, ToolCallException } from '../../protocol/exceptions.js';
import type { JsonObject } from '../../utils/json.js';
import type { Direction, TransformFn } from '../class-metadata/transformer-metadata.js';
import type { ValidationIssues } from '../validation-issues.js';
import type { Field, ObjectModel } from './shape.js';

const NO_OPTIONS = Object.freeze({});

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

/** A `@Transform` that cannot read what the schema tells clients to send. */
class TransformMisfitError extends Error {
  constructor(model: ObjectModel, field: Field, cause?: unknown) {
    super(
      `The @Transform of ${model.name}.${field.property} cannot read a JSON ${field.shape.kind}. ` +
        'It seems written for query strings: return a value that is not a string as it is, ' +
        'or publish the field with @McpProperty({ type: String }).',
      { cause },
    );
  }
}

/** Runs a field's `@Transform` functions as `plainToInstance` does, and notices those written for query strings. */
export function runTransforms(
  model: ObjectModel,
  field: Field,
  given: unknown,
  source: JsonObject,
  issues: ValidationIssues,
): unknown {
  if (typeof given === 'boolean') return transformBoolean(model, field, given, source);
  try {
    return apply(field, given, source);
  } catch (error) {
    if (isDeliberate(error)) throw error;
    if (typeof given === 'number') return retryAsText(model, field, given, source, error);
    if (Array.isArray(given) && error instanceof TypeError)
      throw new TransformMisfitError(model, field, error);
    issues.add('constraint', () => 'has a value that cannot be read');
    return given;
  }
}

function apply({ transforms = [], property }: Field, given: unknown, source: JsonObject): unknown {
  return applyTransforms(transforms, 'input', given, property!, source);
}

function isDeliberate(error: unknown): boolean {
  return (
    error instanceof HttpException || error instanceof ToolCallException || error instanceof McpException
  );
}

function attempt(field: Field, value: unknown, source: JsonObject): unknown {
  try {
    return apply(field, value, { ...source, [field.name]: value });
  } catch (error) {
    if (isDeliberate(error)) throw error;
    return undefined;
  }
}

function retryAsText(
  model: ObjectModel,
  field: Field,
  given: number,
  source: JsonObject,
  cause: unknown,
): unknown {
  const result = attempt(field, String(given), source);
  if (result === undefined) throw new TransformMisfitError(model, field, cause);
  return result;
}

/** `value === 'true'` turns `true` into `false`. Such a transform gives itself away by treating both booleans alike. */
function transformBoolean(model: ObjectModel, field: Field, given: boolean, source: JsonObject): unknown {
  const result = attempt(field, given, source);
  const isLost = result === !given || result == null;
  if (!isLost || attempt(field, !given, source) !== result) return result;
  if ([String(given), String(Number(given))].some((text) => attempt(field, text, source) === given))
    return given;
  if (readsOtherFields(field, given, source)) return result;
  throw new TransformMisfitError(model, field);
}

/** Then another field may be why the value makes no difference. */
function readsOtherFields(field: Field, value: boolean, source: JsonObject): boolean {
  const read = new Set<string | symbol>();
  try {
    apply(
      field,
      value,
      new Proxy(source, { get: (target, key) => (read.add(key), Reflect.get(target, key) as unknown) }),
    );
  } catch {
    return false;
  }
  return [...read].some((key) => key !== field.name);
}

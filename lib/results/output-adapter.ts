import { isDeepStrictEqual } from 'node:util';
import { type Field, type Shape, someShape } from '../schema/shape/shape.js';
import { applyTransforms } from '../schema/shape/transforms.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { decoratorsOn, isHiddenBy } from './entities.js';
import { toNumber } from './json-value.js';

type Adapter = (value: unknown, original: unknown) => unknown;

const isNumeric = (shape: Shape): boolean =>
  shape.kind === 'array' ? isNumeric(shape.items) : shape.kind === 'number' || shape.kind === 'integer';
const isAdapted = ({ name, property, outputTransforms, isTyped, shape }: Field): boolean =>
  (property !== undefined && name !== property) ||
  !!outputTransforms?.length ||
  (!!isTyped && isNumeric(shape));
const toNumbers = (value: unknown): unknown =>
  Array.isArray(value) ? Array.from(value, toNumbers) : toNumber(value);

/**
 * Gives a result that is not an instance of its output DTO the DTO's `@Expose` names, numbers and `toPlainOnly` transforms.
 * A field that differs from the method's `original` has been through a serializer, and is left alone.
 */
export function compileOutputAdapter(shape: Shape): Adapter {
  const isNeeded = someShape(shape, (inner) => inner.kind === 'object' && inner.model.fields.some(isAdapted));
  return isNeeded ? (value, original) => adapt(shape, value, original) : (value) => value;
}

function adapt(shape: Shape, value: unknown, original: unknown): unknown {
  if (shape.kind === 'array' && Array.isArray(value)) {
    return Array.from(value, (item, index) =>
      adapt(shape.items, item, (original as unknown[] | undefined)?.[index]),
    );
  }
  if (
    shape.kind !== 'object' ||
    !isJsonObject(value) ||
    (shape.model.dto && value instanceof shape.model.dto)
  )
    return value;
  const classes = decoratorsOn(value, undefined);
  const result: JsonObject = {};
  for (const { name, property = name, shape: inner, outputTransforms = [], isTyped } of shape.model.fields) {
    if (isHiddenBy(classes, property)) continue;
    const before = (original as JsonObject | undefined)?.[property];
    let field = name in value ? value[name] : value[property];
    if (field != null && (original === undefined || isDeepStrictEqual(field, before)))
      field = applyTransforms(outputTransforms, 'output', field, property, value);
    if (isTyped && isNumeric(inner)) field = toNumbers(field);
    if (field !== undefined) result[name] = adapt(inner, field, before);
  }
  return result;
}

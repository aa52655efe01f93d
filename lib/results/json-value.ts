import type { Type } from '@nestjs/common';
import type { PropertyTransformation } from '../schema/class-metadata/transformer-metadata.js';
import { applyTransforms, textFormFor } from '../schema/shape/transforms.js';
import { type JsonObject, mapItems, mapValues, setOwn } from '../utils/json.js';
import { isThenable } from '../utils/maybe-promise.js';
import {
  decoratorsOn,
  entityIn,
  isHiddenBy,
  isPlainData,
  itemsIn,
  sourceOfField,
  transformationOf,
} from './entities.js';

export const DEEPEST = 200;

const readsText = new WeakMap<PropertyTransformation, boolean>();

/**
 * The plain data that `JSON.stringify` should see. It honours class-transformer's decorators as
 * `instanceToPlain` does, from a plan made once for each class, and shares what needs no change.
 */
export function toJsonValue(value: unknown, depth = 0, declaredType?: Type): unknown {
  if (typeof value !== 'object') {
    if (typeof value === 'bigint') return value.toString();
    return typeof value === 'function' || typeof value === 'symbol' ? undefined : value;
  }
  if (value === null) return null;
  if (depth > DEEPEST)
    throw new TypeError(`The value refers to itself, or is nested deeper than ${DEEPEST} levels`);
  if (Array.isArray(value)) {
    return declaredType
      ? Array.from(value, (item) => toJsonValue(item, depth + 1, declaredType))
      : mapItems(value, convertChild, depth + 1);
  }
  const prototype = Object.getPrototypeOf(value) as object | null;
  const isPlain =
    prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
  if (!isPlain) return convertInstance(value, prototype.constructor as Type, depth, declaredType);
  if (declaredType) return convertFields(value as JsonObject, declaredType, depth);
  const { toJSON } = value as JsonObject;
  return typeof toJSON === 'function'
    ? toJsonValue(toJSON.call(value), depth + 1)
    : mapValues(value as JsonObject, convertChild, depth + 1);
}

function convertChild(value: unknown, _key: unknown, depth: number): unknown {
  return typeof value === 'string' || typeof value === 'number' ? value : toJsonValue(value, depth);
}

function convertInstance(value: object, type: Type, depth: number, declaredType: Type | undefined): unknown {
  if (value instanceof Date) return value.toJSON();
  if (ArrayBuffer.isView(value) && value.constructor.name !== 'DataView') {
    return value instanceof Uint8Array
      ? Buffer.from(value).toString('base64')
      : toJsonValue(Array.from(value as Int32Array), depth);
  }
  if (value instanceof Set) return toJsonValue([...value], depth + 1, declaredType);
  if (value instanceof Map) {
    return Object.fromEntries(
      [...value].map(([key, item]) => [String(key), toJsonValue(item, depth + 1, declaredType)]),
    );
  }
  if (isThenable(value)) throw new TypeError('The value holds a promise; await it before returning');
  const { toJSON } = value as JsonObject;
  if (typeof toJSON !== 'function') return convertFields(value as JsonObject, declaredType ?? type, depth);
  const json: unknown = toJSON.call(value);
  return json === value
    ? convertFields(value as JsonObject, declaredType ?? type, depth)
    : convertSerialized(json, value, depth, declaredType);
}

/** What a `toJSON` has made. An ORM's turns related entities into plain objects too, so each part is traced to its source. */
function convertSerialized(
  json: unknown,
  source: unknown,
  depth: number,
  declaredType: Type | undefined,
): unknown {
  const entity = entityIn(source) as JsonObject;
  if (
    !isPlainData(json) ||
    typeof entity !== 'object' ||
    entity === null ||
    entity === json ||
    depth > DEEPEST
  )
    return toJsonValue(json, depth + 1, declaredType);
  if (Array.isArray(json)) {
    const items = itemsIn(entity);
    return Array.from(json, (item, index) =>
      convertSerialized(item, items[index] ?? items[0], depth + 1, declaredType),
    );
  }
  const classes = decoratorsOn(entity, declaredType);
  const declared = classes.flatMap(({ properties }) => [...properties]);
  const target: JsonObject = {};
  for (const [name, child] of Object.entries(json)) {
    // A `toJSON` that calls `instanceToPlain` has renamed its fields already.
    const [key, property] = declared.find(([own]) => own === name) ??
      declared.find(([, each]) => each.name === name) ?? [name];
    if (isHiddenBy(classes, key)) continue;
    const type = property?.type?.typeFunction?.({ newObject: {}, object: entity, property: key }) as
      Type | undefined;
    const value =
      property && (property.transforms.length > 0 || type === (Number as Function))
        ? convertProperty(entity, key, property, depth)
        : convertSerialized(
            child,
            isPlainData(child) ? sourceOfField(entity, key, json as JsonObject) : undefined,
            depth + 1,
            type,
          );
    if (value !== undefined) setOwn(target, property?.name ?? key, value);
  }
  return target;
}

/** What `@Type(() => Number)` makes of a driver's text, a bigint or a Decimal. An integer that no number holds stays text. */
export function toNumber(value: unknown): unknown {
  if (value == null || typeof value === 'number') return value;
  const number = Number(value);
  return Number.isNaN(number) || (/^-?\d+$/.test(String(value)) && !Number.isSafeInteger(number))
    ? toJsonValue(value)
    : number;
}

function convertFields(source: JsonObject, type: Type, depth: number): JsonObject {
  const { exposesOnly, properties } = transformationOf(type);
  const own =
    typeof source.constructor === 'function' && source.constructor !== type && source.constructor !== Object
      ? transformationOf(source.constructor as Type)
      : undefined;
  const target: JsonObject = {};
  const write = (key: string, property: PropertyTransformation | undefined): void => {
    // A subclass of the declared type may hide more than it does.
    if ((property?.isHidden ?? exposesOnly) || own?.properties.get(key)?.isHidden) return;
    const value = property
      ? convertProperty(source, key, property, depth)
      : toJsonValue(source[key], depth + 1);
    if (value !== undefined) setOwn(target, property?.name ?? key, value);
  };
  for (const key of Object.keys(source)) write(key, properties.get(key));
  for (const [key, property] of properties)
    if (property.isExposed && !Object.hasOwn(source, key)) write(key, property);
  return target;
}

function convertProperty(
  obj: JsonObject,
  key: string,
  property: PropertyTransformation,
  depth: number,
): unknown {
  const { transforms, type, isExposed } = property;
  let value = obj[key];
  if (typeof value === 'function' && isExposed) value = value.call(obj);
  // A transform that reads query strings, `value === 'true'`, must not turn a result's `true` into `false`.
  if (typeof value === 'boolean' && transforms.length > 0) {
    if (!readsText.has(property))
      readsText.set(property, !property.outputTransforms.length && !!textFormFor(transforms, key, 'boolean'));
    if (readsText.get(property)) return value;
  }
  const result = applyTransforms(transforms, 'output', value, key, obj);
  if (!type || result == null) return toJsonValue(result, depth + 1);
  const { discriminator } = type.options ?? {};
  const declared = discriminator
    ? undefined
    : (type.typeFunction?.({ newObject: {}, object: obj, property: key }) as Type | undefined);
  const convert = (item: unknown): unknown => {
    if (declared === Number) return Array.isArray(item) ? item.map(convert) : toNumber(item);
    const json = toJsonValue(item, depth + 1, declared);
    const tag = discriminator?.subTypes.find((subType) => item?.constructor === subType.value)?.name;
    return tag === undefined ? json : { ...(json as JsonObject), [discriminator!.property]: tag };
  };
  return Array.isArray(result) ? Array.from(result, convert) : convert(result);
}

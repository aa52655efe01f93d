import type { Type } from '@nestjs/common';
import {
  type ClassTransformation,
  type PropertyTransformation,
  readTransformation,
} from '../schema/class-metadata/transformer-metadata.js';
import { applyTransforms } from '../schema/shape/transforms.js';
import { isJsonObject, type JsonObject, mapItems, mapValues, setOwn } from '../utils/json.js';
import { isThenable } from '../utils/maybe-promise.js';

export const DEEPEST = 200;

const transformations = new WeakMap<Function, ClassTransformation>();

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
      ? value.map((item) => toJsonValue(item, depth + 1, declaredType))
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
  const { exposesOnly, properties } = transformationOf(type);
  if (!isJsonObject(json) || (!exposesOnly && properties.size === 0))
    return toJsonValue(json, depth + 1, declaredType);
  // The class has both decorators and a toJSON, and either may be what hides a field.
  const decorated = convertFields(value as JsonObject, type, depth);
  const choose = (child: unknown, key: string): unknown => {
    if (Object.hasOwn(decorated, key))
      return properties.has(key) ? decorated[key] : toJsonValue(child, depth + 1);
    return exposesOnly || properties.has(key) ? undefined : toJsonValue(child, depth + 1);
  };
  return mapValues(json, choose, null);
}

export function transformationOf(type: Type): ClassTransformation {
  let transformation = transformations.get(type);
  if (!transformation) transformations.set(type, (transformation = readTransformation(type, 'output')));
  return transformation;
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
  { transforms, type, isExposed }: PropertyTransformation,
  depth: number,
): unknown {
  let value = obj[key];
  if (typeof value === 'function' && isExposed) value = value.call(obj);
  const apply = (given: unknown): unknown => applyTransforms(transforms, 'output', given, key, obj);
  const result = apply(value);
  // A transform that reads query strings, `value === 'true'`, must not turn a result's `true` into `false`.
  if (
    typeof value === 'boolean' &&
    result === !value &&
    apply(!value) === result &&
    apply(String(value)) === value
  )
    return value;
  if (!type || result == null) return toJsonValue(result, depth + 1);
  const { discriminator } = type.options ?? {};
  const declared = discriminator
    ? undefined
    : (type.typeFunction?.({ newObject: {}, object: obj, property: key }) as Type | undefined);
  const convert = (item: unknown): unknown => {
    if (declared === Number && typeof item === 'string') return Number(item);
    const json = toJsonValue(item, depth + 1, declared);
    const tag = discriminator?.subTypes.find((subType) => item?.constructor === subType.value)?.name;
    return tag === undefined ? json : { ...(json as JsonObject), [discriminator!.property]: tag };
  };
  return Array.isArray(result) ? result.map(convert) : convert(result);
}

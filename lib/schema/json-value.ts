import type { Type } from '@nestjs/common';
import { TransformationType } from 'class-transformer';
import { isJsonObject, isThenable, type JsonObject, mapItems, mapValues, setOwn } from '../protocol/json.js';
import {
  type ClassTransformation,
  type PropertyTransformation,
  readTransformation,
} from './dto/transformer-metadata.js';

const DEEPEST = 200;
const NO_OPTIONS = Object.freeze({});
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
  // The class chose its own form. Only the exclusions still apply, since it may have run its transforms.
  const json = toJsonValue(toJSON.call(value), depth + 1);
  const { properties } = transformationOf(declaredType ?? type);
  return isJsonObject(json)
    ? mapValues(json, (child, key) => (properties.get(key)?.isHidden ? undefined : child), null)
    : json;
}

function transformationOf(type: Type): ClassTransformation {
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
  for (const transform of transforms)
    value = transform({ value, key, obj, type: TransformationType.CLASS_TO_PLAIN, options: NO_OPTIONS });
  const isNested = typeof value === 'object' && type && !type.options?.discriminator;
  const declared = isNested
    ? (type.typeFunction?.({ newObject: {}, object: obj, property: key }) as Type | undefined)
    : undefined;
  return toJsonValue(value, depth + 1, declared);
}

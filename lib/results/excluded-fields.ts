import type { Type } from '@nestjs/common';
import { isJsonObject, type JsonObject, mapItems, mapValues } from '../utils/json.js';
import { DEEPEST, transformationOf } from './json-value.js';

/**
 * The value as `JSON.stringify` would write it, but without what class-transformer hides. Nothing else changes,
 * and what hides nothing is shared. `source` is the object that a `toJSON` has made this one from.
 */
export function withoutExcluded(
  value: unknown,
  source: unknown = value,
  declared?: Type,
  depth = 0,
): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Date || ArrayBuffer.isView(value))
    return value;
  if (depth > DEEPEST)
    throw new TypeError(`The value refers to itself, or is nested deeper than ${DEEPEST} levels`);
  const { toJSON } = value as JsonObject;
  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  const origin = (typeof source === 'object' && source !== null ? source : value) as JsonObject;
  const childOf = (child: unknown, key: string | number, type: Type | undefined): unknown =>
    typeof child === 'object' ? withoutExcluded(child, origin[key], type, depth + 1) : child;
  if (Array.isArray(json)) return mapItems(json, (item, index) => childOf(item, index, declared), null);
  if (!isJsonObject(json)) return json;
  const classes = [origin.constructor, declared]
    .filter((type): type is Type => typeof type === 'function' && type !== Object)
    .map(transformationOf);
  const show = (child: unknown, key: string): unknown => {
    if (classes.some(({ properties, exposesOnly }) => properties.get(key)?.isHidden ?? exposesOnly))
      return undefined;
    if (typeof child !== 'object') return typeof child === 'function' ? undefined : child;
    const typed = classes.map(({ properties }) => properties.get(key)?.type).find(Boolean);
    return childOf(
      child,
      key,
      typed?.typeFunction?.({ newObject: {}, object: origin, property: key }) as Type | undefined,
    );
  };
  return mapValues(json, show, null);
}

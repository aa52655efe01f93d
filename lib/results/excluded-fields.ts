import type { Type } from '@nestjs/common';
import { isJsonObject, type JsonObject, mapItems, mapValues } from '../utils/json.js';
import { decoratorsOn, entityIn, isHiddenBy, isPlainData, itemsIn, sourceOfField } from './entities.js';
import { DEEPEST } from './json-value.js';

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
  const origin = entityIn(typeof source === 'object' && source !== null ? source : value) as JsonObject;
  if (Array.isArray(json)) {
    const items = origin === (json as unknown) ? json : itemsIn(origin);
    return mapItems(
      json,
      (item, index) => withoutExcluded(item, items[index] ?? items[0], declared, depth + 1),
      null,
    );
  }
  if (!isJsonObject(json)) return json;
  const classes = decoratorsOn(origin, declared);
  const show = (child: unknown, key: string): unknown => {
    if (isHiddenBy(classes, key)) return undefined;
    if (typeof child !== 'object') return typeof child === 'function' ? undefined : child;
    const typed = classes.map(({ properties }) => properties.get(key)?.type).find(Boolean);
    const type = typed?.typeFunction?.({ newObject: {}, object: origin, property: key }) as Type | undefined;
    return withoutExcluded(
      child,
      isPlainData(child) ? sourceOfField(origin, key, json) : child,
      type,
      depth + 1,
    );
  };
  return mapValues(json, show, null);
}

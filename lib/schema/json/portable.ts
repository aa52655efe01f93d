import type { JsonSchema } from '../../protocol/wire-types.js';
import { isJsonObject, type JsonObject, mapValues } from '../../utils/json.js';

const SIMPLE_VALUES = ['string', 'number', 'boolean', 'object', 'null'].map((type) => ({ type }));
const ANY_JSON = { anyOf: [...SIMPLE_VALUES, { type: 'array', items: { anyOf: SIMPLE_VALUES } }] };
export const TYPING: readonly string[] = ['type', 'anyOf', 'oneOf', 'allOf', 'enum', 'const', '$ref', 'not'];

/** Spells "any JSON" out, since some SDKs refuse a schema without a type. It is only published: the server takes any. */
export function withTypesSpeltOut(schema: JsonSchema): JsonSchema {
  const inner = (child: unknown): unknown =>
    Array.isArray(child) ? child.map(inner) : isJsonObject(child) ? withTypesSpeltOut(child) : child;
  const spelt = mapValues(
    schema,
    (value, keyword) => {
      if (keyword === 'properties' || keyword === '$defs') return mapValues(value as JsonObject, inner, null);
      if (keyword === 'additionalProperties' && isJsonObject(value) && Object.keys(value).length === 0)
        return true;
      return ['items', 'prefixItems', 'anyOf', 'oneOf', 'additionalProperties'].includes(keyword)
        ? inner(value)
        : value;
    },
    null,
  );
  return TYPING.some((keyword) => keyword in spelt) ? spelt : { ...ANY_JSON, ...spelt };
}

/** A reference to its root would mean all the tool's arguments once it is merged with them. */
export function detached(schema: JsonSchema): JsonSchema {
  const text = JSON.stringify(schema);
  if (!text.includes('"$ref":"#"')) return schema;
  const { $defs, ...root } = JSON.parse(text.replaceAll('"$ref":"#"', '"$ref":"#/$defs/Root"')) as JsonSchema;
  return { ...root, $defs: { ...($defs as JsonObject), Root: root } };
}

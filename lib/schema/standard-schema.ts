import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { DefinitionError } from '../protocol/exceptions.js';
import { isJsonObject, type JsonObject } from '../protocol/json.js';
import type { JsonSchema } from '../protocol/wire-types.js';
import type { Findings, PathKey } from './findings.js';
import type { Direction } from './shape/shape.js';

const SCHEMA_MAPS: readonly string[] = ['properties', '$defs', 'patternProperties'];
const SUBSCHEMAS: readonly string[] = ['items', 'prefixItems', 'anyOf', 'oneOf', 'additionalProperties'];

/** Also finds the schema of a class that wraps one, as `createZodDto` makes. */
export function asStandardSchema(source: unknown): StandardSchemaV1 | undefined {
  const candidates = [
    source,
    typeof source === 'function' ? (source as { schema?: unknown }).schema : undefined,
  ];
  return candidates.find(
    (candidate) => (candidate as Partial<StandardSchemaV1> | undefined)?.['~standard'],
  ) as StandardSchemaV1 | undefined;
}

export function describeStandardSchema(source: StandardSchemaV1, direction: Direction): JsonSchema {
  const { jsonSchema, vendor } = source['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) {
    throw new DefinitionError(
      `this ${vendor} schema cannot describe itself; use a version that implements Standard JSON Schema (Zod 4.2, ArkType 2.1.28, or Valibot with toStandardJsonSchema)`,
    );
  }
  try {
    const { $schema: _dialect, ...schema } = jsonSchema[direction]({ target: 'draft-2020-12' });
    return close(schema) as JsonSchema;
  } catch (error) {
    throw new DefinitionError(
      `the ${vendor} schema has no JSON Schema (${(error as Error).message}); declare what JSON carries, such as an ISO string for a date`,
    );
  }
}

/** These libraries drop unknown keys silently, and a misspelt filter would then give a believable wrong answer. */
function close(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(close);
  if (!isJsonObject(schema)) return schema;
  const closed: JsonObject = { ...schema };
  for (const keyword of SUBSCHEMAS) if (keyword in closed) closed[keyword] = close(closed[keyword]);
  for (const keyword of SCHEMA_MAPS) {
    const map = closed[keyword];
    if (isJsonObject(map))
      closed[keyword] = Object.fromEntries(Object.entries(map).map(([name, child]) => [name, close(child)]));
  }
  if (closed.properties && !closed.allOf) closed.additionalProperties ??= false;
  return closed;
}

export function reportStandardResult(result: StandardSchemaV1.Result<unknown>, findings: Findings): unknown {
  if (!result.issues) return result.value;
  for (const { message, path = [] } of result.issues) {
    const keys = path.map((segment) => (typeof segment === 'object' ? segment.key : segment) as PathKey);
    findings.add('constraint', () => message, ...keys);
  }
  return undefined;
}

import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from '../protocol/wire-types.js';
import { DefinitionError } from '../utils/definition-errors.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { after, isThenable, type MaybePromise } from '../utils/maybe-promise.js';
import type { Direction } from './class-metadata/transformer-metadata.js';
import { isPortable } from './json/patterns.js';
import { anyOf } from './shape/shape-to-schema.js';
import type { PathKey, ValidationIssues } from './validation-issues.js';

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

export function describeStandardSchema(
  source: StandardSchemaV1,
  direction: Direction,
  libraryOptions?: JsonObject,
): JsonSchema {
  const { jsonSchema, vendor } = source['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) {
    throw new DefinitionError(
      `this ${vendor} schema cannot describe itself; use a version that implements Standard JSON Schema (Zod 4.2, ArkType 2.1.28, or Valibot with toStandardJsonSchema)`,
    );
  }
  try {
    const { $schema: _dialect, ...schema } = jsonSchema[direction]({
      target: 'draft-2020-12',
      libraryOptions,
    });
    return tidy(withRootInlined(schema), direction) as JsonSchema;
  } catch (error) {
    throw new DefinitionError(
      `the ${vendor} schema has no JSON Schema (${(error as Error).message}); declare what JSON carries, such as an ISO string for a date`,
    );
  }
}

/** A schema with an id describes itself by a reference to its own definition. */
function withRootInlined({ $ref, ...schema }: JsonObject): JsonObject {
  const target = (schema.$defs as JsonObject | undefined)?.[String($ref).replace('#/$defs/', '')];
  if (!isJsonObject(target)) return $ref === undefined ? schema : { $ref, ...schema };
  const { $defs, ...inlined } = { ...target, ...schema };
  return JSON.stringify($defs).includes('"$ref"') ? { ...inlined, $defs } : inlined;
}

/** Applies the rules of the schemas that we generate. The library itself enforces what this leaves out. */
function tidyKeywords(schema: JsonObject, direction: Direction): void {
  // These libraries drop unknown keys silently, and a misspelt filter would then give a believable wrong answer.
  if (schema.properties && !schema.allOf) schema.additionalProperties ??= false;
  // Clients check results, and their formats and flagless patterns refuse some that the library accepts.
  if (direction === 'output' && schema.format !== 'date-time') delete schema.format;
  if (
    typeof schema.pattern === 'string' &&
    (direction === 'output' || schema.format || !isPortable(schema.pattern))
  ) {
    if (direction === 'input' && !schema.format)
      schema.description = [schema.description, `Must match /${schema.pattern}/.`].filter(Boolean).join(' ');
    delete schema.pattern;
  }
  // Hosts that do not know `prefixItems` refuse a tuple unless `items` is a schema.
  if (Array.isArray(schema.prefixItems) && !isJsonObject(schema.items)) {
    schema.maxItems ??= schema.prefixItems.length;
    schema.items = anyOf(schema.prefixItems as JsonSchema[]);
  }
  if (schema.type === 'integer') {
    if (Number.isInteger(schema.exclusiveMinimum)) schema.minimum = (schema.exclusiveMinimum as number) + 1;
    if (Number.isInteger(schema.exclusiveMinimum)) delete schema.exclusiveMinimum;
    for (const bound of ['minimum', 'maximum'])
      if (Math.abs(schema[bound] as number) === Number.MAX_SAFE_INTEGER) delete schema[bound];
  }
  if (Array.isArray(schema.type) && !schema.anyOf) {
    schema.anyOf = schema.type.map((type: string) => ({ type }));
    delete schema.type;
  }
}

function tidy(schema: unknown, direction: Direction): unknown {
  const close = (child: unknown): unknown => tidy(child, direction);
  if (Array.isArray(schema)) return schema.map(close);
  if (!isJsonObject(schema)) return schema;
  const closed: JsonObject = { ...schema };
  for (const keyword of SUBSCHEMAS) if (keyword in closed) closed[keyword] = close(closed[keyword]);
  for (const keyword of SCHEMA_MAPS) {
    const map = closed[keyword];
    if (isJsonObject(map))
      closed[keyword] = Object.fromEntries(Object.entries(map).map(([name, child]) => [name, close(child)]));
  }
  tidyKeywords(closed, direction);
  return closed;
}

/** Gives the schema's own output, and adds its issues. */
export function standardValidator({
  '~standard': standard,
}: StandardSchemaV1): (value: unknown, issues: ValidationIssues) => MaybePromise<unknown> {
  return (value, issues) => after(standard.validate(value), (result) => report(result, issues));
}

function report(result: StandardSchemaV1.Result<unknown>, issues: ValidationIssues): unknown {
  if (!result.issues) return result.value;
  for (const { message, path = [] } of result.issues) {
    const keys = path.map((segment) => (typeof segment === 'object' ? segment.key : segment) as PathKey);
    issues.add('constraint', () => message, ...keys);
  }
  return undefined;
}

/** The output, if the schema accepts the value without waiting. */
export function validateNow(
  schema: StandardSchemaV1,
  value: unknown,
): { readonly value: unknown } | undefined {
  const result = schema['~standard'].validate(value);
  if (!isThenable(result)) return result.issues ? undefined : result;
  // Zod gives a transform's error as a rejected promise.
  return void result.then(undefined, () => {});
}

import type { JsonSchema } from '../../protocol/wire-types.js';
import { getOwn, isJsonObject, type JsonObject } from '../../utils/json.js';
import { compilePattern } from './patterns.js';

/** JSON types as bits. */
export const TYPE = {
  null: 1,
  boolean: 2,
  integer: 4,
  fraction: 8,
  string: 16,
  array: 32,
  object: 64,
} as const;
const ANY_TYPE = 127;
const TYPE_BITS: Readonly<Record<string, number>> = { ...TYPE, number: TYPE.integer | TYPE.fraction };

export function typeOf(value: unknown): number {
  if (typeof value === 'string') return TYPE.string;
  if (typeof value === 'number') {
    if (Number.isInteger(value)) return TYPE.integer;
    return Number.isFinite(value) ? TYPE.fraction : 0;
  }
  if (typeof value === 'boolean') return TYPE.boolean;
  if (value === null) return TYPE.null;
  if (typeof value !== 'object') return 0;
  return Array.isArray(value) ? TYPE.array : TYPE.object;
}

export function describeTypes(types: number): string {
  const names = Object.keys(TYPE).filter((name) => types & TYPE_BITS[name]!);
  return names
    .filter((name) => name !== 'integer' || !(types & TYPE.fraction))
    .map((name) => (name === 'fraction' ? 'number' : name))
    .toReversed()
    .join(' or ');
}

/** Marks the schema of a field of an update. A symbol, so that it is not published. */
export const IN_UPDATE: unique symbol = Symbol('in an update');

/** On the schema of a numeric enum: its names by their numbers, which is how results carry them. */
export const NAMES_BY_VALUE: unique symbol = Symbol('names by value');

/** The structure that a JSON Schema describes, with `$ref` and `allOf` resolved. Constraints are left out. */
export class SchemaNode {
  types: number = ANY_TYPE;
  choices: ReadonlySet<unknown> | undefined = undefined;
  properties: Map<string, SchemaNode> | undefined = undefined;
  required: readonly string[] = [];
  patterns: readonly (readonly [RegExp, SchemaNode])[] = [];
  /** What undeclared keys must be. `false` refuses them. */
  additional: SchemaNode | boolean = true;
  prefixItems: readonly SchemaNode[] = [];
  items: SchemaNode | undefined = undefined;
  branches: readonly SchemaNode[] | undefined = undefined;
  isInUpdate = false;
  namesByValue: ReadonlyMap<string, unknown> | undefined = undefined;
  /** Made when the first object arrives. */
  isSettled: ((object: JsonObject) => boolean) | undefined = undefined;
}

const listAt = (schema: JsonObject, keyword: string): unknown[] => {
  const list = schema[keyword];
  return Array.isArray(list) ? list : [];
};
const entriesAt = (schema: JsonObject, keyword: string): [string, unknown][] =>
  Object.entries(isJsonObject(schema[keyword]) ? schema[keyword] : {});
const branchesOf = (schema: JsonObject): unknown[] => [
  ...listAt(schema, 'anyOf'),
  ...listAt(schema, 'oneOf'),
];

/** With `closeObjects`, an object that lists its properties admits no others unless it says so. */
export function readSchema(root: JsonSchema, closeObjects = false): SchemaNode {
  const known: { parts: JsonObject[]; node: SchemaNode }[] = [];

  function expand(schema: unknown, parts: JsonObject[]): void {
    if (!isJsonObject(schema) || parts.includes(schema)) return;
    parts.push(schema);
    if (typeof schema.$ref === 'string') expand(resolveReference(root, schema.$ref), parts);
    for (const part of listAt(schema, 'allOf')) expand(part, parts);
  }

  function nodeOf(...schemas: unknown[]): SchemaNode {
    const parts: JsonObject[] = [];
    for (const schema of schemas) expand(schema, parts);
    const same = known.find(
      (entry) => entry.parts.length === parts.length && entry.parts.every((part, i) => part === parts[i]),
    );
    if (same) return same.node;
    const node = new SchemaNode();
    // Only a reference can lead back to a node under construction.
    if (parts.some((part) => part.$ref !== undefined)) known.push({ parts, node });
    for (const part of parts) readScalar(node, part);
    readObject(node, parts);
    readArray(node, parts);
    const branches = parts.map(branchesOf).find((list) => list.length > 0);
    if (branches && !node.properties && !node.items) {
      node.branches = branches.map((branch) => nodeOf(branch));
      node.namesByValue ??= node.branches.find((branch) => branch.namesByValue)?.namesByValue;
      node.types &= node.branches.reduce((types, branch) => types | branch.types, 0);
    }
    return node;
  }

  function readObject(node: SchemaNode, parts: JsonObject[]): void {
    node.required = parts.flatMap((part) => listAt(part, 'required') as string[]);
    node.patterns = parts
      .flatMap((part) => entriesAt(part, 'patternProperties'))
      .map(([pattern, schema]) => [compilePattern(pattern), nodeOf(schema)]);
    // Only the validator knows which keys of an input have been evaluated.
    const additional = parts
      .map((part) => part.additionalProperties ?? (closeObjects ? part.unevaluatedProperties : undefined))
      .find((schema) => schema !== undefined);
    if (parts.some((part) => part.properties !== undefined)) {
      node.properties = new Map(groupProperties(parts).map(([name, schemas]) => [name, nodeOf(...schemas)]));
      for (const [name, schemas] of groupProperties(conditionalParts(parts))) {
        if (!node.properties.has(name))
          node.properties.set(name, closeObjects ? nodeOf({ anyOf: schemas }) : nodeOf());
      }
      if (closeObjects) node.additional = false;
    }
    if (additional !== undefined)
      node.additional = typeof additional === 'boolean' ? additional : nodeOf(additional);
  }

  function conditionalParts(parts: JsonObject[]): JsonObject[] {
    const found: JsonObject[] = [];
    for (const part of parts) {
      const dependents = entriesAt(part, 'dependentSchemas').map(([, schema]) => schema);
      for (const schema of [...branchesOf(part), part.then, part.else, ...dependents]) expand(schema, found);
    }
    return found;
  }

  function readArray(node: SchemaNode, parts: JsonObject[]): void {
    for (const part of parts) {
      // Draft-07 writes a tuple as an array in `items`.
      const prefix = [...listAt(part, 'prefixItems'), ...listAt(part, 'items')];
      if (prefix.length > 0) node.prefixItems = prefix.map((schema) => nodeOf(schema));
    }
    const items = parts.map((part) => part.items).filter(isJsonObject);
    if (items.length > 0) node.items = nodeOf(...items);
  }

  return nodeOf(root);
}

function readScalar(node: SchemaNode, part: JsonObject): void {
  node.isInUpdate ||= IN_UPDATE in part;
  if (NAMES_BY_VALUE in part) node.namesByValue = part[NAMES_BY_VALUE] as SchemaNode['namesByValue'];
  if (part.type !== undefined) {
    const names = [part.type, part.nullable === true ? 'null' : []].flat() as string[];
    node.types &= names.reduce((types, name) => types | (TYPE_BITS[name] ?? 0), 0);
  }
  const choices = 'const' in part ? [part.const] : listAt(part, 'enum');
  if (choices.length === 0) return;
  const types = choices.reduce<number>((all, choice) => all | typeOf(choice), 0);
  node.types &= types;
  if (!(types & (TYPE.array | TYPE.object))) node.choices = new Set(choices);
}

function groupProperties(parts: JsonObject[]): [string, unknown[]][] {
  const groups = new Map<string, unknown[]>();
  for (const [name, schema] of parts.flatMap((part) => entriesAt(part, 'properties'))) {
    groups.getOrInsert(name, []).push(schema);
  }
  return [...groups];
}

function resolveReference(root: JsonSchema, reference: string): unknown {
  if (reference === '#') return root;
  if (!reference.startsWith('#/')) return findAnchor(root, reference);
  return reference
    .slice(2)
    .split('/')
    .map((token) => decodeURIComponent(token).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>((parent, key) => (parent ? getOwn(parent as JsonObject, key) : undefined), root);
}

function findAnchor(schema: unknown, reference: string): unknown {
  if (typeof schema !== 'object' || schema === null) return undefined;
  const { $anchor, $id } = schema as JsonObject;
  if ($id === reference || (typeof $anchor === 'string' && `#${$anchor}` === reference)) return schema;
  return Object.values(schema)
    .map((child) => findAnchor(child, reference))
    .find(Boolean);
}

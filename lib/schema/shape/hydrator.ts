import { getOwn, isJsonObject, type JsonObject, mapItems, mapValues, setOwn } from '../../utils/json.js';
import { couldBe } from '../json/branches.js';
import { readSchema } from '../json/schema-node.js';
import { lazyValidator } from '../json/validator.js';
import { literal, unrolled } from '../unrolled.js';
import type { ValidationIssues, PathKey } from '../validation-issues.js';
import { parseDate } from './dates.js';
import { shapeToSchema, tupleLength } from './shape-to-schema.js';
import { type Field, listsByName, type ObjectModel, type Shape, someShape } from './shape.js';
import { runTransforms } from './transforms.js';

/** Builds what the method receives from JSON of the right structure. What is already built passes through. */
export type Hydrator = (value: unknown, issues: ValidationIssues) => unknown;

const unchanged: Hydrator = (value) => value;
const objectHydrators = new WeakMap<ObjectModel, Hydrator>();

function needsWork(shape: Shape): boolean {
  if (shape.constraints || listsByName(shape)) return true;
  if (shape.kind === 'object')
    return !!shape.model.dto || shape.model.fields.some((field) => field.fallback !== undefined);
  if (shape.kind === 'array') return !!shape.asSet;
  return shape.kind === 'record' ? !!shape.asMap : ['date', 'tuple', 'union'].includes(shape.kind);
}

export function compileHydrator(shape: Shape): Hydrator {
  if (!someShape(shape, needsWork)) return unchanged;
  const build = compileByKind(shape);
  if (!shape.constraints && shape.kind !== 'tuple') return build;
  const validate = lazyValidator({ ...(shape.kind === 'tuple' && tupleLength(shape)), ...shape.constraints });
  return (value, issues) => (validate(value, issues) ? build(value, issues) : value);
}

function hydrateChild(hydrate: Hydrator, value: unknown, key: PathKey, issues: ValidationIssues): unknown {
  const mark = issues.list.length;
  const result = hydrate(value, issues);
  if (issues.list.length > mark) issues.nest(mark, key);
  return result;
}

function isPlainObject(value: unknown): value is JsonObject {
  if (!isJsonObject(value)) return false;
  return (
    value.constructor === Object || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null
  );
}

function compileByKind(shape: Shape): Hydrator {
  switch (shape.kind) {
    case 'date':
      return (value, issues) => (typeof value === 'string' ? parseDate(value, issues) : value);
    case 'enum':
      return (value) => shape.values[shape.listed.indexOf(value)] ?? value;
    case 'array':
      return compileList([], compileHydrator(shape.items), shape.asSet);
    case 'tuple':
      return compileList(
        shape.elements.map(compileHydrator),
        shape.rest ? compileHydrator(shape.rest) : unchanged,
      );
    case 'record':
      return compileRecord(compileHydrator(shape.values), shape.asMap);
    case 'union':
      return compileUnion(shape.options);
    case 'object':
      return objectHydrators.get(shape.model) ?? compileObject(shape.model);
    default:
      return unchanged;
  }
}

function compileList(first: Hydrator[], rest: Hydrator, asSet = false): Hydrator {
  const hydrateItem = (item: unknown, index: number, issues: ValidationIssues): unknown =>
    hydrateChild(index < first.length ? first[index]! : rest, item, index, issues);
  return (value, issues) => {
    if (!Array.isArray(value)) return value;
    const items = mapItems(value, hydrateItem, issues);
    return asSet ? new Set(items) : items;
  };
}

function compileRecord(hydrate: Hydrator, asMap = false): Hydrator {
  const hydrateEntry = (child: unknown, key: string, issues: ValidationIssues): unknown =>
    hydrateChild(hydrate, child, key, issues);
  return (value, issues) => {
    if (!isPlainObject(value)) return value;
    const record = mapValues(value, hydrateEntry, issues);
    return asMap ? new Map(Object.entries(record)) : record;
  };
}

function compileUnion(shapes: Shape[]): Hydrator {
  const options = shapes.map((shape) => {
    const schema = shapeToSchema(shape);
    return { node: readSchema(schema), validate: lazyValidator(schema), hydrate: compileHydrator(shape) };
  });
  return (value, issues) => {
    const possible = options.filter(({ node }) => couldBe(node, value));
    // With none, the structure has been reported already.
    if (possible.length < 2) return possible[0] ? possible[0].hydrate(value, issues) : value;
    const option = possible.find(({ validate }) => validate(value));
    if (!option) possible[0]!.validate(value, issues);
    return option ? option.hydrate(value, issues) : value;
  };
}

function compileObject(model: ObjectModel): Hydrator {
  const hydrateObject: Hydrator = unrolled('source, issues', (bind) => [
    `if (!${bind(isPlainObject)}(source)) return source;`,
    `const target = ${model.dto ? `new ${bind(model.dto)}()` : '{}'};`,
    'let value;',
    ...model.fields.map((field) => {
      if (field.property === undefined) return '';
      const [name, property] = [literal(field.name), literal(field.property)];
      const read = field.name in Object.prototype ? `${bind(getOwn)}(source, ${name})` : `source[${name}]`;
      const hydrate = compileHydrator(field.shape);
      const clear = field.dropsInitializer ? `delete target[${property}]; ` : '';
      if (
        hydrate === unchanged &&
        !field.transforms &&
        field.fallback === undefined &&
        field.property !== '__proto__'
      ) {
        return `${clear}if ((value = ${read}) !== undefined) target[${property}] = value;`;
      }
      return `${clear}${bind(fieldWriter(field, hydrate))}(target, ${read}, source, issues);`;
    }),
    'return target;',
  ]);
  objectHydrators.set(model, hydrateObject);
  return hydrateObject;
}

function fieldWriter(
  field: Field,
  hydrate: Hydrator,
): (target: JsonObject, given: unknown, source: JsonObject, issues: ValidationIssues) => void {
  return (target, given, source, issues) => {
    const value =
      given === undefined && field.fallback !== undefined ? structuredClone(field.fallback) : given;
    if (value === undefined && !field.isExposed) return;
    const mark = issues.list.length;
    const built = field.transforms
      ? transformField(field, hydrate, value, source, issues)
      : hydrate(value, issues);
    if (issues.list.length > mark) issues.nest(mark, field.name);
    if (built !== undefined || value !== undefined) setOwn(target, field.property!, built);
  };
}

/** Without `@Type`, class-transformer hands `@Transform` the plain value, and authors rely on that. */
function transformField(
  field: Field,
  hydrate: Hydrator,
  value: unknown,
  source: JsonObject,
  issues: ValidationIssues,
): unknown {
  const { shape } = field;
  const buildsFirst =
    field.isTyped || shape.kind === 'enum' || (shape.kind === 'array' && shape.items.kind === 'enum');
  if (buildsFirst) return runTransforms(field, hydrate(value, issues), source, issues);
  return hydrate(runTransforms(field, value, source, issues), issues);
}

import type { JsonSchema } from '../../protocol/wire-types.js';
import { isJsonObject, type JsonObject } from '../../utils/json.js';

export type QueryPair = readonly [name: string, text: string];

/** Writes one argument into a query. It throws `UnwritableValue` for a value that would arrive changed. */
export type QueryStyle = (name: string, value: unknown) => QueryPair[];

export class UnwritableValue extends Error {}

/** What the app makes of a query string, as far as one argument goes. It may throw. */
export type QueryTrial = (query: string, isList: boolean) => unknown;

const textOf = (value: unknown): string =>
  typeof value === 'object' ? JSON.stringify(value) : String(value);

function itemsOf(value: unknown): unknown[] {
  if (!Array.isArray(value)) return [value];
  if (value.length === 0) throw new UnwritableValue('cannot be empty, since a URL cannot hold an empty list');
  return value;
}

/** `a=1&a=2`, which for a single value is `a=1`. */
export const formStyle: QueryStyle = (name, value) => itemsOf(value).map((item) => [name, textOf(item)]);

const delimited =
  (separator: string): QueryStyle =>
  (name, value) => {
    const texts = itemsOf(value).map(textOf);
    if (texts.some((text) => text.includes(separator)))
      throw new UnwritableValue(`cannot have an item with "${separator}" in it, which separates the items`);
    return [[name, texts.join(separator)]];
  };

/** `a[b]=1`. */
const deepObjectStyle: QueryStyle = (name, value) => {
  if (typeof value !== 'object') return [[name, textOf(value)]];
  return Object.entries(Array.isArray(value) ? itemsOf(value) : (value ?? {})).flatMap(([key, child]) => {
    if (/[[\]]/.test(key)) throw new UnwritableValue('cannot have a key with a square bracket in it');
    return deepObjectStyle(`${name}[${key}]`, child);
  });
};

const jsonStyle: QueryStyle = (name, value) => [[name, JSON.stringify(value)]];

const flagStyle =
  (yes: string, no: string): QueryStyle =>
  (name, value) => [[name, value ? yes : no]];

const STYLES: Readonly<Record<string, readonly QueryStyle[]>> = {
  array: [formStyle, delimited(','), delimited(' '), delimited('|'), deepObjectStyle, jsonStyle],
  object: [deepObjectStyle, jsonStyle],
  // `@Type(() => Boolean)` reads "false" as true, and only the empty text as false.
  boolean: [formStyle, flagStyle('1', '0'), flagStyle('true', '')],
};

export function queryStringOf(pairs: readonly QueryPair[]): string {
  return pairs.map(([name, text]) => `${encodeURIComponent(name)}=${encodeURIComponent(text)}`).join('&');
}

/** The first style that gives the app the value that was meant, or `undefined` if none does. */
export function findStyle(name: string, schema: JsonSchema, trial: QueryTrial): QueryStyle | undefined {
  const samples = [sampleOf(schema, 0), sampleOf(schema, 1)];
  const type = Array.isArray(samples[0]) ? 'array' : typeof samples[0];
  if (!STYLES[type]) return schema.type ? formStyle : untypedStyle(name, trial);
  const survives = (style: QueryStyle): boolean =>
    samples.every((sample) => arrives(style, name, sample, trial));
  return STYLES[type].find(survives) ?? (type === 'boolean' ? formStyle : undefined);
}

/** For an argument that may be any JSON. */
function untypedStyle(probeName: string, trial: QueryTrial): QueryStyle {
  const objectStyle = arrives(deepObjectStyle, probeName, { a: 'b' }, trial) ? deepObjectStyle : jsonStyle;
  return (name, value) => ([value].flat().some(isJsonObject) ? objectStyle : formStyle)(name, value);
}

function arrives(style: QueryStyle, name: string, sample: unknown, trial: QueryTrial): boolean {
  try {
    const received = trial(queryStringOf(style(name, sample)), style === formStyle && Array.isArray(sample));
    return typeof sample === 'boolean' ? received === sample : hasStructureOf(sample, received);
  } catch {
    return false;
  }
}

/** Transforms may change each value, so only lists and keys are compared. */
function hasStructureOf(sample: unknown, received: unknown): boolean {
  if (Array.isArray(sample)) {
    const items: unknown = received instanceof Set ? [...received] : received;
    return (
      Array.isArray(items) &&
      items.length === sample.length &&
      sample.every((item, index) => hasStructureOf(item, items[index]))
    );
  }
  if (isJsonObject(sample)) return isJsonObject(received);
  return (
    !Array.isArray(received) &&
    !Number.isNaN(received) &&
    !(typeof received === 'string' && /^[["]/.test(received))
  );
}

/** One of two values of the schema. The first list has two items, and the second one. */
function sampleOf(schema: unknown, variant: 0 | 1): unknown {
  if (!isJsonObject(schema)) return 'ab'[variant];
  const { type, format, items, properties = {}, enum: choices, anyOf, $ref } = schema;
  if (Array.isArray(choices)) return choices[variant] ?? choices[0];
  if (Array.isArray(anyOf))
    return sampleOf(anyOf.find((branch: JsonObject) => branch.type === 'array') ?? anyOf[0], variant);
  if (type === 'array')
    return variant === 0 ? [sampleOf(items, 0), sampleOf(items, 1)] : [sampleOf(items, 0)];
  if (type === 'object' || $ref) {
    const entries = Object.entries(properties as JsonObject).map(([key, child]) => [
      key,
      sampleOf(child, variant),
    ]);
    return entries.length > 0 ? Object.fromEntries(entries) : { a: 'b' };
  }
  if (type === 'boolean') return variant === 0;
  if (format === 'date-time') return `200${variant}-01-01T00:00:00Z`;
  // Digits, which a transform to a number or to an id can read as well as one that keeps the text.
  return type === 'string' || !type ? String(variant + 1).repeat(24) : variant + 1;
}

import type { JsonObject } from '../../utils/json.js';
import { literal, unrolled } from '../unrolled.js';
import { type SchemaNode, typeOf } from './schema-node.js';

/** Whether a scalar is as declared, so that there is nothing to convert or to report. */
function isSettled(value: unknown, types: number, choices: ReadonlySet<unknown> | undefined): boolean {
  if (typeof value === 'object' || !(types & typeOf(value))) return false;
  if (choices) return choices.has(value);
  return typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER;
}

/** Recognizes the usual object: declared keys only, the required ones among them, and each a settled scalar. */
export function compileSettledTest({
  properties,
  required,
  additional,
  patterns,
}: SchemaNode): (object: JsonObject, _?: undefined) => boolean {
  if (!properties) return () => additional === true && required.length + patterns.length === 0;
  if (!required.every((name) => properties.has(name))) return () => false;
  return unrolled('object', (bind) => [
    'let value, keys = 0;',
    ...[...properties].map(([name, { types, choices, branches }]) => {
      const test = branches ? 'false' : `${bind(isSettled)}(value, ${types}, ${bind(choices)})`;
      const whenAbsent = required.includes(name) ? 'else return false;' : '';
      return `if ((value = object[${literal(name)}]) !== undefined) { if (!${test}) return false; keys++; } ${whenAbsent}`;
    }),
    'for (const key in object) keys--;',
    'return keys === 0;',
  ]);
}

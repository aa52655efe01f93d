import { LIMITS } from '../../protocol/limits.js';
import { isTooDeep } from '../../utils/nesting.js';
import { typeOf } from './schema-node.js';

const COULD_BE_JSON = /^(?:[-\d[{]|true$|false$|null$)/;
const STRINGS_AND_NUMBERS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.]*(?:e[+-]?\d+)?/gi;
/** A double holds any decimal of this many digits. */
const EXACT_DIGITS = 15;

/** The value of which the text is exactly the JSON, if it has one of the types. Otherwise `undefined`. */
export function parseLossless(text: string, types: number): unknown {
  if (!COULD_BE_JSON.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    if (!(typeOf(value) & types) || isTooDeep(value, text, LIMITS.nestingDepth)) return undefined;
    for (const [token] of text.matchAll(STRINGS_AND_NUMBERS)) {
      if (token[0] !== '"' && !isExact(token)) return undefined;
    }
    return value;
  } catch {
    return undefined;
  }
}

function isExact(literal: string): boolean {
  const number = Number(literal);
  if (String(number) === literal) return !Number.isInteger(number) || Number.isSafeInteger(number);
  const digits = literal.replace(/e.*/i, '').replace(/\D/g, '').replace(/^0+/, '');
  return Number.isFinite(number) && digits.length <= EXACT_DIGITS && (number !== 0 || digits === '');
}

import type { JsonObject } from './json.js';

/** Parsing megabytes of brackets takes forty times their size. */
const isCostly = (text: string): boolean =>
  text.length > 256 * 1024 && hasMoreBrackets(text, text.length / 16);

/** Parses JSON, or returns `undefined` if it is nested deeper than `levels`. */
export function parseWithinDepth(text: string, levels: number): unknown {
  // Scanning the text is slower than walking the value, so it is done only where parsing would cost too much.
  if (isCostly(text) && opensMoreThan(text, levels)) return undefined;
  const value: unknown = JSON.parse(text);
  return hasMoreBrackets(text, levels) && isNestedDeeperThan(value, levels) ? undefined : value;
}

/** Counts those in strings too. */
function hasMoreBrackets(text: string, most: number): boolean {
  let count = 0;
  for (let at = text.indexOf('{'); at >= 0 && count <= most; at = text.indexOf('{', at + 1)) count++;
  for (let at = text.indexOf('['); at >= 0 && count <= most; at = text.indexOf('[', at + 1)) count++;
  return count > most;
}

function opensMoreThan(text: string, levels: number): boolean {
  let depth = 0;
  for (let index = 0, isInString = false; index < text.length && depth <= levels; index++) {
    const character = text[index];
    if (character === '"') isInString = !isInString;
    else if (isInString) index += character === '\\' ? 1 : 0;
    else if (character === '[' || character === '{') depth++;
    else if (character === ']' || character === '}') depth--;
  }
  return depth > levels;
}

function isNestedDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value)
      if (typeof item === 'object' && isNestedDeeperThan(item, levels - 1)) return true;
    return false;
  }
  for (const key in value) {
    const child = (value as JsonObject)[key];
    if (typeof child === 'object' && isNestedDeeperThan(child, levels - 1)) return true;
  }
  return false;
}

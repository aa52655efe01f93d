import type { JsonObject } from './json.js';

/** Whether the value that `text` was parsed into is nested deeper than `levels`. */
export function isTooDeep(value: unknown, text: string, levels: number): boolean {
  return hasMoreBrackets(text, levels) && isNestedDeeperThan(value, levels);
}

/** Counts those in strings too. */
function hasMoreBrackets(text: string, most: number): boolean {
  let count = 0;
  for (let at = text.indexOf('{'); at >= 0 && count <= most; at = text.indexOf('{', at + 1)) count++;
  for (let at = text.indexOf('['); at >= 0 && count <= most; at = text.indexOf('[', at + 1)) count++;
  return count > most;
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

import { LIMITS } from '../protocol/limits.js';
import type { McpResult } from '../protocol/wire-types.js';
import { type Returned, unwrap } from './envelope.js';

/** Suggestions, for a `@Complete` method that knows there are more than it returns. */
export interface Completions {
  /** The first 100 are sent. */
  values: readonly string[];
  /** How many there are in all, if that is known. */
  total?: number;
  /** Whether there are more than `values`. A larger `total` implies it. */
  hasMore?: boolean;
}

const isCompletions = (value: unknown): boolean =>
  Array.isArray(value) || Array.isArray((value as Completions | undefined)?.values);

export function toCompletionResult(returned: Returned): McpResult {
  const found = returned.original == null ? [] : unwrap(returned, isCompletions);
  if (!isCompletions(found))
    throw new Error('A @Complete method must return an array of strings, or { values, total, hasMore }');
  const { values, total, hasMore } = (
    Array.isArray(found) ? { values: found, total: found.length } : found
  ) as Completions;
  const shown = values.slice(0, LIMITS.completionValues).map(String);
  return {
    completion: { values: shown, total, hasMore: !!hasMore || (total ?? values.length) > shown.length },
  };
}

import { isJsonObject } from '../utils/json.js';
import { isBinary } from './blocks.js';

/** What came out of the interceptors, beside what the method gave them. Only `value` may be sent. */
export interface Returned {
  /** `value` is JSON that nothing has needed to parse. */
  readonly isJsonText?: boolean;
  readonly value: unknown;
  /** `NOT_CALLED` if an interceptor answered by itself. */
  readonly original: unknown;
}

export const NOT_CALLED = Symbol('not called');

/** The values in which an interceptor such as `{ data }` may have put the result. */
export function wrappedCandidates({ value, original }: Returned): unknown[] {
  if (Object.is(value, original) || !isJsonObject(value) || isBinary(value)) return [];
  const children = Object.values(value);
  // `{ message: 'OK', data: 'text' }` holds two strings, but only one of them is the method's.
  return children.includes(original) ? [original] : children;
}

export function onlyCandidate<T>(candidates: T[]): T | undefined {
  if (candidates.length > 1) {
    throw new Error(
      'An interceptor wrapped the result in an object with several values that could be it. Make it skip calls for which McpExecutionContext.from(context) is set.',
    );
  }
  return candidates[0];
}

/** The value itself if it is what the definition needs, else its one child that is. */
export function unwrap(returned: Returned, isNeeded: (value: unknown) => boolean): unknown {
  if (isNeeded(returned.value)) return returned.value;
  return onlyCandidate(wrappedCandidates(returned).filter(isNeeded)) ?? returned.value;
}

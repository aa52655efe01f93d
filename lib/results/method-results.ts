import type { McpResult } from '../protocol/wire-types.js';
import { isJsonObject } from '../utils/json.js';
import { type Returned, wrappedCandidates } from './envelope.js';
import { toJsonValue } from './json-value.js';

/** The result of an extension's method: the object that it returned, without an envelope that an interceptor added. */
export function toMethodResult(returned: Returned): McpResult {
  const { value, original } = returned;
  const result =
    original === undefined
      ? {}
      : toJsonValue(wrappedCandidates(returned).includes(original) ? original : value);
  if (!isJsonObject(result)) throw new TypeError('An @McpMethod must return an object, or nothing');
  return result;
}

import { type JsonObject, mapValues } from '../utils/json.js';
import type { WireError } from './messages.js';
import { META } from './revisions.js';
import { CACHE, type Cacheable, type Implementation, type McpResult } from './wire-types.js';

/** A field's value that is JSON text already, so that a large or cached one is serialized once. */
export class RawJson {
  constructor(readonly text: string) {}

  toJSON(): unknown {
    return JSON.parse(this.text);
  }
}

/** The result with its cached text parsed, for the app's own code to read and change. */
export function withoutRawJson(result: McpResult): McpResult {
  const parsed = mapValues(result, (value) => (value instanceof RawJson ? value.toJSON() : value), null);
  return parsed === result ? result : { ...result, ...parsed };
}

const SLICE = 32 * 1024;

/** A long string is written in slices, which V8 allocates without asking the system for pages. */
function encodeLongText(text: string): string {
  let json = '"';
  // Half of a surrogate pair is written as an escape, which a parser joins with the other half.
  for (let start = 0; start < text.length; start += SLICE)
    json += JSON.stringify(text.slice(start, start + SLICE)).slice(1, -1);
  return `${json}"`;
}

function encodeContent(blocks: JsonObject[]): string {
  const [block] = blocks;
  if (
    blocks.length !== 1 ||
    typeof block?.text !== 'string' ||
    block.type !== 'text' ||
    Object.keys(block).length > 2
  )
    return JSON.stringify(blocks);
  return `[{"type":"text","text":${block.text.length > SLICE ? encodeLongText(block.text) : JSON.stringify(block.text)}}]`;
}

/** An object's fields without its braces, each after a comma. It leaves out the two that `except` names. */
function encodeFields(object: JsonObject, except?: string, alsoExcept?: string): string {
  let json = '';
  for (const key in object) {
    const value = object[key];
    if (value === undefined || key === except || key === alsoExcept) continue;
    if (key === 'content' && Array.isArray(value))
      json += `,"content":${encodeContent(value as JsonObject[])}`;
    else
      json += `,${JSON.stringify(key)}:${value instanceof RawJson ? value.text : (JSON.stringify(value) ?? 'null')}`;
  }
  return json;
}

/** An object whose own fields may be `RawJson`. */
export function encodeObject(object: JsonObject): RawJson {
  return new RawJson(`{${encodeFields(object).slice(1)}}`);
}

export function resultMessage(id: string, result: McpResult): string {
  return `{"jsonrpc":"2.0","id":${id},"result":{${encodeFields(result).slice(1)}}}`;
}

/** Encodes the results of a revision in which each has a type, cache hints and the server's name. */
export function describedResultEncoder(
  serverInfo: Implementation,
): (id: string, result: Cacheable) => string {
  const identity = `"${META.serverInfo}":${JSON.stringify(serverInfo)}`;
  return (id, result) => {
    const { resultType, _meta, [CACHE]: cache } = result;
    const type = resultType === undefined ? '"complete"' : JSON.stringify(resultType);
    const hints = cache ? `,"ttlMs":${cache.ttl},"cacheScope":"${cache.scope}"` : '';
    const meta = _meta ? encodeFields(_meta, META.serverInfo) : '';
    return `{"jsonrpc":"2.0","id":${id},"result":{"resultType":${type}${encodeFields(result, 'resultType', '_meta')}${hints},"_meta":{${identity}${meta}}}}`;
  };
}

export function errorMessage(id: string | undefined, { code, message, data }: WireError): string {
  const error = JSON.stringify({ code, message, data });
  return `{"jsonrpc":"2.0",${id === undefined ? '' : `"id":${id},`}"error":${error}}`;
}

export function notificationMessage(method: string, params: JsonObject): string {
  return `{"jsonrpc":"2.0","method":${JSON.stringify(method)},"params":{${encodeFields(params).slice(1)}}}`;
}

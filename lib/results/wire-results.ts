import type { McpResult } from '../protocol/wire-types.js';
import { getOwn, isJsonObject, type JsonObject } from '../utils/json.js';
import { isContent, type ResourceContents } from './content.js';

// A method may return what the protocol itself would send. With any other field, the value is the app's own data.
const BLOCK_FIELDS: Readonly<Record<string, readonly [required: string[], optional: string[]]>> = {
  text: [['text'], []],
  image: [['data', 'mimeType'], []],
  audio: [['data', 'mimeType'], []],
  resource: [['resource'], []],
  resource_link: [
    ['uri', 'name'],
    ['title', 'description', 'mimeType', 'size', 'icons'],
  ],
};

function hasJust(
  value: unknown,
  required: readonly string[],
  optional: readonly string[],
): value is JsonObject {
  return (
    isJsonObject(value) &&
    required.every((key) => value[key] != null) &&
    Object.keys(value).every((key) => required.includes(key) || optional.includes(key) || key === '_meta')
  );
}

const isContents = (value: unknown): value is ResourceContents & JsonObject =>
  hasJust(value, ['uri'], ['mimeType', 'text', 'blob']) && typeof (value.text ?? value.blob) === 'string';

function isBlock(value: unknown): boolean {
  if (isContent(value)) return true;
  const fields = isJsonObject(value) && getOwn(BLOCK_FIELDS, String(value.type));
  if (!fields || !hasJust(value, ['type', ...fields[0]], [...fields[1], 'annotations'])) return false;
  return value.type === 'resource'
    ? isContents(value.resource)
    : fields[0].every((key) => typeof value[key] === 'string');
}

export function isWireToolResult(value: unknown): value is McpResult {
  if (
    !Array.isArray((value as McpResult | undefined)?.content) ||
    !hasJust(value, ['content'], ['isError', 'structuredContent'])
  )
    return false;
  const { content, isError, structuredContent } = value as McpResult;
  return content!.length > 0 ? content!.every(isBlock) : (isError ?? structuredContent) !== undefined;
}

export function isWireContents(value: unknown): value is { contents: (ResourceContents & JsonObject)[] } {
  return (
    hasJust(value, ['contents'], []) &&
    Array.isArray(value.contents) &&
    value.contents.length > 0 &&
    value.contents.every(isContents)
  );
}

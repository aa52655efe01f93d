import { resourceNotFound } from '../protocol/protocol-errors.js';
import type { McpResult } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import { contentsOf, isBinary, readBinary, textOf } from './blocks.js';
import { Content, holdsContent, isContent } from './content.js';
import { NOT_CALLED, type Returned, unwrap } from './envelope.js';
import { toJsonValue } from './json-value.js';

const isDocument = (value: unknown): boolean =>
  typeof value === 'string' || isBinary(value) || holdsContent(value);

export async function toResourceResult(
  returned: Returned,
  uri: string,
  mimeType: string | undefined,
): Promise<McpResult> {
  const value =
    returned.original === NOT_CALLED || isDocument(returned.original)
      ? unwrap(returned, isDocument)
      : returned.value;
  if (value == null || returned.original == null) throw resourceNotFound(uri);
  const contents: JsonObject[] = [];
  for (const part of holdsContent(value) ? [value].flat() : [value])
    contents.push(await contentsOfPart(part, uri, mimeType));
  return { contents };
}

async function contentsOfPart(part: unknown, uri: string, mimeType: string | undefined): Promise<JsonObject> {
  if (isBinary(part)) return contentsOf(Content.resource({ uri, ...(await readBinary(part, mimeType)) }));
  if (!isContent(part)) {
    return {
      uri,
      mimeType: mimeType ?? (typeof part === 'object' ? 'application/json' : 'text/plain'),
      text: textOf(part),
    };
  }
  if (part.type === 'resource_link') throw new Error('A resource must return its contents, not a link');
  return {
    ...contentsOf({ ...part, uri: part.uri ?? uri, mimeType: part.mimeType ?? mimeType }),
    _meta: toJsonValue(part.meta),
  };
}

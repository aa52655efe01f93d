import { resourceNotFound } from '../protocol/protocol-errors.js';
import type { McpResult } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import { contentsOf, isBinary, readBinary, textOf, textOfBytes } from './blocks.js';
import { Content, holdsContent, isContent } from './content.js';
import { NOT_CALLED, type Returned, unwrap } from './envelope.js';
import { toJsonValue } from './json-value.js';
import { isWireContents } from './wire-results.js';

const isDocument = (value: unknown): boolean =>
  typeof value === 'string' || isBinary(value) || holdsContent(value) || isWireContents(value);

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
  const parts = isWireContents(value)
    ? value.contents.map((part) => Content.resource(part, { meta: part._meta as JsonObject }))
    : holdsContent(value)
      ? [value].flat()
      : [value];
  for (const part of parts) contents.push(await contentsOfPart(part, uri, mimeType));
  return { contents };
}

async function contentsOfPart(part: unknown, uri: string, mimeType: string | undefined): Promise<JsonObject> {
  if (isBinary(part)) {
    const file = await readBinary(part, mimeType);
    const text = textOfBytes(file.blob, file.mimeType);
    return text === undefined
      ? contentsOf(Content.resource({ uri, ...file }))
      : { uri, mimeType: file.mimeType, text };
  }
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

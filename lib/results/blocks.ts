import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { StreamableFile } from '@nestjs/common';
import type { Revision } from '../protocol/revisions.js';
import type { JsonObject } from '../utils/json.js';
import { Content, isContent } from './content.js';
import { toJsonValue } from './json-value.js';

export const OCTET_STREAM = 'application/octet-stream';

const TEXT_TYPE =
  /^(?!image\/)(text\/|([^;]*[/+](json|xml|yaml|csv|x-ndjson|jsonl|javascript|x-www-form-urlencoded))?\s*(;|$))/i;

export type Binary = Uint8Array | StreamableFile | Readable;

export const isBinary = (value: unknown): value is Binary =>
  value instanceof Uint8Array || value instanceof StreamableFile || value instanceof Readable;

export async function readBinary(
  value: Binary,
  declaredType?: string,
): Promise<{ blob: Uint8Array; mimeType: string }> {
  const ownType = value instanceof StreamableFile ? value.options.type : undefined;
  const blob =
    value instanceof Uint8Array
      ? value
      : await buffer(value instanceof StreamableFile ? value.getStream() : value);
  return { blob, mimeType: ownType ?? declaredType ?? OCTET_STREAM };
}

export async function binaryContent(value: Binary): Promise<Content> {
  const { blob, mimeType } = await readBinary(value);
  const text = textOfBytes(blob, mimeType);
  return text === undefined ? contentOfBytes(blob, mimeType) : Content.text(text);
}

/** `undefined` unless the bytes are text in the charset that their type names. */
export function textOfBytes(bytes: Uint8Array, contentType: string): string | undefined {
  if (!TEXT_TYPE.test(contentType)) return undefined;
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1], { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

export function contentOfBytes(blob: Uint8Array, mimeType: string): Content {
  if (mimeType.startsWith('image/')) return Content.image(blob, mimeType);
  return mimeType.startsWith('audio/')
    ? Content.audio(blob, mimeType)
    : Content.resource({ uri: 'attachment:file', mimeType, blob });
}

/** A string as it is, anything else as JSON. */
export function textOf(value: unknown): string {
  if (typeof value === 'number') return String(value);
  const json = toJsonValue(value);
  if (json === undefined) throw new TypeError(`A ${typeof value} cannot be sent to a client`);
  return typeof json === 'string' ? json : JSON.stringify(json);
}

export function contentsOf({ uri, mimeType, text, data }: Partial<Content>): JsonObject {
  return text === undefined ? { uri, mimeType, blob: data } : { uri, mimeType, text };
}

/** A block as the wire carries it, in a form that the revision can parse. */
export function toBlock(value: unknown, revision: Revision): JsonObject {
  if (!isContent(value)) return { type: 'text', text: textOf(value) };
  const { type, text, data, mimeType, uri, name, title, description, size } = value;
  const common = { annotations: value.annotations, _meta: toJsonValue(value.meta) };
  if (type === 'text') return { type, text: textOf(text ?? ''), ...common };
  if (type === 'resource') return { type, resource: contentsOf(value), ...common };
  if (type === 'resource_link') {
    if (revision.resourceLinks) return { type, uri, name, title, description, mimeType, size, ...common };
    return {
      type: 'text',
      text: [...new Set([title ?? name, uri, description])].filter(Boolean).join('\n'),
      ...common,
    };
  }
  if (type === 'audio' && !revision.audio) {
    return { type: 'resource', resource: { uri: 'attachment:audio', mimeType, blob: data }, ...common };
  }
  return { type, data, mimeType, ...common };
}

import { Expose } from 'class-transformer';
import { normalizeUri } from '../protocol/uri.js';
import type { ContentAnnotations } from '../protocol/wire-types.js';
import { randomId } from '../utils/digest.js';
import { isJsonObject, type JsonObject, mapValues } from '../utils/json.js';

/**
 * An interceptor may copy a result into a plain object, so a result is known by a string field, not by its class.
 * The value is random so that data which a tool merely passes on cannot pose as one.
 */
const BRAND = randomId();
const BRANDS = { content: `${BRAND}:content`, toolResult: `${BRAND}:result` };

/** Bytes, or their base64 text. */
export type BinaryData = Uint8Array | string;

/** What any content block may carry. */
export interface ContentOptions {
  /** Who the block is for, and how much it matters. */
  annotations?: ContentAnnotations;
  /** Sent as the block's `_meta`. */
  meta?: JsonObject;
}

/** The contents of a resource: give `text` or `blob`. */
export type ResourceContents = { uri: string; mimeType?: string } & ({ text: string } | { blob: BinaryData });

/** A pointer to a resource that the client may read. */
export interface ResourceLink {
  /** What the client would read. It need not be in `resources/list`. */
  uri: string;
  /** Default: the URI. */
  name?: string;
  /** What people see in place of the name. */
  title?: string;
  /** Helps the model decide whether to read it. */
  description?: string;
  /** The type of its contents. */
  mimeType?: string;
  /** In bytes. */
  size?: number;
}

function toBase64(data: BinaryData): string {
  if (typeof data !== 'string')
    return Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64');
  const text = data.replace(/^data:[^,]*;base64,/, '');
  if (/[^\w+/=\s-]/.test(text))
    throw new TypeError('Binary content must be bytes, base64 text or a base64 data URL');
  // Clients refuse line breaks, missing padding and the URL-safe alphabet.
  return Buffer.from(text, 'base64').toString('base64');
}

/** One block of a tool's result or of a prompt's message. */
export class Content {
  /** @internal */
  readonly mcpBrand: string = BRANDS.content;
  /** Which kind of block it is. */
  declare readonly type: 'text' | 'image' | 'audio' | 'resource' | 'resource_link';
  /** Of a text block or a text resource. */
  declare readonly text?: string;
  /** Base64. */
  declare readonly data?: string;
  /** Of an image, a sound, a resource or a link. */
  declare readonly mimeType?: string;
  /** Of a resource or a link. */
  declare readonly uri?: string;
  /** Of a link. */
  declare readonly name?: string;
  /** Of a link. */
  declare readonly title?: string;
  /** Of a link. */
  declare readonly description?: string;
  /** Of a link, in bytes. */
  declare readonly size?: number;
  /** Who the block is for, and how much it matters. */
  declare readonly annotations?: ContentAnnotations;
  /** Sent as the block's `_meta`. */
  declare readonly meta?: JsonObject;

  private constructor(fields: Partial<Content>, options?: ContentOptions) {
    // A nullable column gives `null`, which clients refuse in a block.
    const given = mapValues({ ...fields, ...options }, (value) => value ?? undefined, null);
    Object.assign(this, given, fields.uri !== undefined && { uri: normalizeUri(fields.uri) });
    if (this.type !== 'resource' && this.data !== undefined && !this.mimeType)
      throw new TypeError(`${this.type} content needs a mimeType`);
  }

  /** Plain text. */
  static text(text: string, options?: ContentOptions): Content {
    return new Content({ type: 'text', text }, options);
  }

  /** An image, such as `Content.image(png, 'image/png')`. */
  static image(data: BinaryData, mimeType: string, options?: ContentOptions): Content {
    return new Content({ type: 'image', data: toBase64(data), mimeType }, options);
  }

  /** Sound. A 2024-11-05 client gets it as an embedded resource. */
  static audio(data: BinaryData, mimeType: string, options?: ContentOptions): Content {
    return new Content({ type: 'audio', data: toBase64(data), mimeType }, options);
  }

  /** A resource with its contents. */
  static resource(contents: ResourceContents, options?: ContentOptions): Content {
    const body =
      'blob' in contents && contents.blob != null
        ? { data: toBase64(contents.blob) }
        : { text: (contents as { text?: string }).text ?? '' };
    return new Content(
      { type: 'resource', uri: contents.uri, mimeType: contents.mimeType, ...body },
      options,
    );
  }

  /** A link to a resource. A client before 2025-06-18 gets it as text. */
  static link(link: ResourceLink | string, options?: ContentOptions): Content {
    const fields = typeof link === 'string' ? { uri: link } : link;
    return new Content({ ...fields, type: 'resource_link', name: fields.name ?? fields.uri }, options);
  }
}

/** People who know the protocol write its blocks by hand. Any other value is given back. */
export function fromWireBlock<Block>(block: Block): Block | Content {
  if (!isJsonObject(block) || isContent(block)) return block;
  const { type, text, data, mimeType, resource, uri } = block;
  const options = { annotations: block.annotations, meta: block._meta ?? block.meta } as ContentOptions;
  if (type === 'text' && typeof text === 'string') return Content.text(text, options);
  if ((type === 'image' || type === 'audio') && typeof data === 'string')
    return Content[type](data, mimeType as string, options);
  if (type === 'resource' && isJsonObject(resource))
    return Content.resource(resource as ResourceContents, options);
  return type === 'resource_link' && typeof uri === 'string'
    ? Content.link({ ...block, uri }, options)
    : block;
}

/** The parts of a `ToolResult`. */
export interface ToolResultInit {
  /** Default: the JSON text of `structuredContent`. */
  content?: string | Content | readonly (string | Content | JsonObject)[];
  /** With an `outputSchema`, it is cut down to that and validated. */
  structuredContent?: unknown;
  /** Tells the model that the call failed. */
  isError?: boolean;
  /** Sent as the result's `_meta`. */
  meta?: JsonObject;
}

/** A tool's result in full, for when a plain return value does not say enough. */
export class ToolResult {
  /** @internal */
  readonly mcpBrand: string = BRANDS.toolResult;
  /** `undefined` stands for the JSON text of `structuredContent`. */
  readonly content: readonly Content[] | undefined;
  /** As given, before an `outputSchema` cuts it down. */
  readonly structuredContent: unknown;
  /** Whether the model is told that the call failed. */
  readonly isError: boolean | undefined;
  /** Sent as the result's `_meta`. */
  readonly meta: JsonObject | undefined;

  constructor({ content, structuredContent, isError, meta }: ToolResultInit = {}) {
    this.content =
      content === undefined
        ? undefined
        : [content]
            .flat()
            .map((block) =>
              typeof block === 'string' ? Content.text(block) : (fromWireBlock(block) as Content),
            );
    this.structuredContent = structuredContent;
    this.isError = isError;
    this.meta = meta;
  }
}

// A serializer with `excludeExtraneousValues` keeps exposed fields only.
for (const field of 'mcpBrand type text data mimeType uri name title description size annotations meta'.split(
  ' ',
)) {
  Expose()(Content.prototype, field);
}
for (const field of 'mcpBrand content structuredContent isError meta'.split(' '))
  Expose()(ToolResult.prototype, field);

export const isContent = (value: unknown): value is Content =>
  (value as Content | undefined)?.mcpBrand === BRANDS.content;

export const isToolResult = (value: unknown): value is ToolResult =>
  (value as ToolResult | undefined)?.mcpBrand === BRANDS.toolResult;

/** A block, or an array with a block in it. */
export const holdsContent = (value: unknown): boolean =>
  Array.isArray(value) ? value.some(isContent) : isContent(value);

/** Whether JSON text has a block or a `ToolResult` in it. */
export const mentionsContent = (json: string): boolean => json.includes(BRAND);

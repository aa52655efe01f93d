import type { ServerResponse } from 'node:http';
import lazy from '../../utils/lazy.cjs';
import { HttpException } from '@nestjs/common';
import { contentOfBytes, OCTET_STREAM, textOfBytes } from '../../results/blocks.js';
import { Content, mentionsContent } from '../../results/content.js';
import type { Returned } from '../../results/envelope.js';
import type { JsonObject } from '../../utils/json.js';
import type { HttpReply, HttpRequest } from './in-process-request.js';

const JSON_TYPE = /[/+]json$/;
/** Headers that describe the route's own reply, or that the endpoint sets for itself. */
const UNRELAYED_HEADER =
  /^(content-|access-control-|mcp-|(transfer-encoding|connection|keep-alive|date|location|etag|last-modified|cache-control|expires|vary|accept-ranges|trailer|set-cookie)$)/;

const mediaTypeOf = ({ headers }: HttpReply): string =>
  (headers.get('content-type') ?? '').split(';')[0]!.trim().toLowerCase();

/** What the method would have had to return for a tool to send this reply. `wantsData` asks for JSON as a value. */
export function valueOfReply(
  reply: HttpReply,
  request: HttpRequest,
  isSecure: boolean,
  wantsData: boolean,
): Pick<Returned, 'value' | 'isJsonText'> {
  const { status, headers, body } = reply;
  const location = status >= 300 ? headers.get('location') : undefined;
  if (location) {
    const base = `${isSecure ? 'https' : 'http'}://${request.headers.host}${request.url}`;
    return { value: Content.link(URL.canParse(location, base) ? new URL(location, base).href : location) };
  }
  if (body.length === 0) return { value: undefined };
  const type = mediaTypeOf(reply);
  const isEncoded = (headers.get('content-encoding') ?? 'identity') !== 'identity';
  const text = isEncoded ? undefined : textOfBytes(body, headers.get('content-type') ?? '');
  if (text === undefined) return { value: contentOfBytes(body, isEncoded || !type ? OCTET_STREAM : type) };
  const isJsonText = JSON_TYPE.test(type);
  return isJsonText && (wantsData || mentionsContent(text))
    ? { value: JSON.parse(text) }
    : { value: text, isJsonText };
}

/** A reply with an error status, as the exception that would have written it. */
export function exceptionOfReply(reply: HttpReply, cause: unknown): Error {
  const { status, body } = reply;
  const text = body.toString() || (lazy.http().STATUS_CODES[status] ?? `Status ${status}`);
  if (status >= 500)
    return new Error(`The route replied with status ${status}: ${text.slice(0, 200)}`, { cause });
  try {
    return new HttpException(
      JSON_TYPE.test(mediaTypeOf(reply)) ? (JSON.parse(text) as JsonObject) : text,
      status,
    );
  } catch {
    return new HttpException(text, status);
  }
}

/** Lets headers such as rate limits and challenges reach the client. */
export function relayHeaders({ headers }: HttpReply, response: ServerResponse | undefined): void {
  if (response?.headersSent !== false) return;
  for (const [name, value] of headers) if (!UNRELAYED_HEADER.test(name)) response.setHeader(name, value);
}

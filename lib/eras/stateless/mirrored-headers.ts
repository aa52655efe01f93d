import type { IncomingHttpHeaders } from 'node:http';
import { McpErrorCode } from '../../protocol/exceptions.js';
import { ProtocolError } from '../../protocol/protocol-errors.js';
import { getOwn, isJsonObject, type JsonObject, quote } from '../../utils/json.js';
import type { HeaderParam } from './header-params.js';

/** The parameter that `Mcp-Name` mirrors, for the methods that have one. */
const NAMED_BY = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
]);
const ENCODED = /^=\?base64\?(.*)\?=$/;
const VISIBLE_ASCII = /^[\t\x20-\x7e]*$/;
const DECIMAL = /^-?\d+(\.\d+)?$/;

function mismatch(problem: string): ProtocolError {
  return new ProtocolError(McpErrorCode.HeaderMismatch, `Header mismatch: ${problem}`, 'malformed');
}

function decode(name: string, value: string): string {
  if (!VISIBLE_ASCII.test(value)) throw mismatch(`${name} has characters that must be sent as =?base64?…?=`);
  const encoded = ENCODED.exec(value)?.[1];
  if (encoded === undefined) return value;
  const text = Buffer.from(encoded, 'base64').toString();
  if (Buffer.from(text).toString('base64') !== encoded)
    throw mismatch(`${name} is not valid base64 of UTF-8`);
  return text;
}

export function requireHeader(
  name: string,
  given: string | string[] | undefined,
  expected: unknown,
  isEncodable = false,
): void {
  if (given === undefined) throw mismatch(`${name} is missing`);
  const value = isEncodable ? decode(name, String(given)) : String(given);
  const isSame =
    typeof expected === 'number'
      ? DECIMAL.test(value) && Number(value) === expected
      : value === String(expected);
  if (!isSame) throw mismatch(`${name} is ${quote(value)}, but the body has ${quote(String(expected))}`);
}

/** Gateways route and authorize by these headers, so they must say what the body says. */
export function checkStandardHeaders(
  headers: IncomingHttpHeaders,
  method: string,
  params: JsonObject,
  nameParam: string | undefined = NAMED_BY.get(method),
): void {
  requireHeader('Mcp-Method', headers['mcp-method'], method);
  const name = nameParam === undefined ? undefined : params[nameParam];
  if (typeof name === 'string') requireHeader('Mcp-Name', headers['mcp-name'], name, true);
}

export function checkParamHeaders(
  headers: IncomingHttpHeaders,
  params: readonly HeaderParam[],
  args: JsonObject,
): void {
  for (const { name, header, path } of params) {
    const value = path.reduce<unknown>(
      (parent, key) => (isJsonObject(parent) ? getOwn(parent, key) : undefined),
      args,
    );
    if (value == null && headers[header])
      throw mismatch(`Mcp-Param-${name} is set, but the body has no ${path.join('.')}`);
    // An object here contradicts the schema, which validation words better.
    if (value != null && typeof value !== 'object')
      requireHeader(`Mcp-Param-${name}`, headers[header], value, true);
  }
}

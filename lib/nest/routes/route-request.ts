import type { IncomingHttpHeaders } from 'node:http';
import lazy from '../../utils/lazy.cjs';
import type { Call } from '../../context/call.js';
import { ToolCallException } from '../../protocol/exceptions.js';
import { refuseArguments } from '../../results/argument-errors.js';
import { ValidationIssues } from '../../schema/validation-issues.js';
import { type JsonObject, quote, setOwn } from '../../utils/json.js';
import type { HttpRequest } from './in-process-request.js';
import { formStyle, type QueryPair, queryStringOf, UnwritableValue } from './query-styles.js';
import type { RouteInput } from './route-input.js';
import type { RoutePath } from './route-path.js';

/** The request that REST would have brought, with what the module needs to know of it afterwards. */
export interface RouteRequest extends HttpRequest {
  readonly path: RoutePath;
  readonly pathValues: ReadonlyMap<string, string>;
  /** Declared lists of one item, which a query string cannot tell from a single value. */
  readonly singleItemLists: readonly string[];
}

export interface RouteLine {
  readonly method: string;
  readonly paths: readonly RoutePath[];
  /** What asks for the route's version. `undefined` takes a header of the caller's away. */
  readonly versionHeaders: IncomingHttpHeaders;
}

const { maxHeaderSize } = lazy.http();
/** Headers about the MCP message, its encoding or its connection. */
const MESSAGE_HEADER =
  /^(:|mcp-|content-|if-|accept(-encoding|-charset)?$|(transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer|range|digest|last-event-id|x-http-method(-override)?|x-method-override)$)/;
/** Query parsers drop the pairs beyond it without a word. */
const MOST_QUERY_PAIRS = 1000;
const DOT_SEGMENT = /\/\.\.?(\/|$)/;

/** Throws a `ToolCallException` that names each argument which no request can carry. */
export function buildRequest(line: RouteLine, input: RouteInput, call: Call): RouteRequest {
  const { arguments: declared, rest, hasBody } = input.plan;
  const issues = new ValidationIssues();
  const pathValues = new Map<string, string>();
  const pairs: QueryPair[] = [];
  const singleItemLists: string[] = [];
  const fields: JsonObject = {};
  let content: unknown = fields;
  for (const [name, value] of Object.entries(input.toValues(call.args) as JsonObject)) {
    const argument = declared.get(name);
    const { queryStyle } = argument ?? rest ?? {};
    if (argument?.inBody === 'whole') content = value;
    else if (argument ? argument.inBody : rest && !queryStyle) setOwn(fields, name, value);
    if (value === null) continue;
    if (argument?.isInPath && typeof value !== 'object' && value !== '') pathValues.set(name, String(value));
    try {
      if (queryStyle) for (const pair of queryStyle(name, value)) pairs.push(pair);
    } catch (error) {
      if (!(error instanceof UnwritableValue)) throw error;
      issues.add('constraint', () => error.message, name);
    }
    if (argument && queryStyle === formStyle && Array.isArray(value) && value.length === 1)
      singleItemLists.push(name);
  }
  const path = line.paths.find((candidate) => candidate.fits(pathValues));
  for (const [name, isRequired] of path ? [] : line.paths[0]!.variables)
    if (isRequired && !pathValues.has(name))
      issues.add('missing', () => 'is required, and must not be empty', name);
  if (!path && issues.list.length === 0)
    issues.add('constraint', () => `must fit one of ${line.paths.map(({ pattern }) => pattern).join(', ')}`);
  refuseArguments(issues, call.name);
  const body = hasBody
    ? Buffer.from(typeof content === 'string' ? content : JSON.stringify(content))
    : undefined;
  const headers = headersOf(call.client.exchange.request.headers, line.versionHeaders);
  if (body) {
    headers['content-type'] = typeof content === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
    headers['content-length'] = String(body.length);
  }
  return {
    method: line.method,
    url: urlOf(path!, pathValues, pairs),
    headers,
    body,
    path: path!,
    pathValues,
    singleItemLists,
  };
}

function urlOf(path: RoutePath, values: ReadonlyMap<string, string>, pairs: QueryPair[]): string {
  if (pairs.length > MOST_QUERY_PAIRS)
    throw new ToolCallException(`The query has more than the limit of ${MOST_QUERY_PAIRS} values`);
  let pathname, query;
  try {
    [pathname, query] = [path.fill(values), queryStringOf(pairs)];
  } catch {
    throw new ToolCallException('A value for the URL has half of a surrogate pair, which is not valid text');
  }
  if (DOT_SEGMENT.test(pathname)) throw anotherRoute(values);
  const url = query ? `${pathname}?${query}` : pathname;
  if (url.length > maxHeaderSize)
    throw new ToolCallException(`The route's URL would be longer than the limit of ${maxHeaderSize} bytes`);
  return url;
}

export function anotherRoute(pathValues: ReadonlyMap<string, string>): ToolCallException {
  const values = [...pathValues].map(([name, value]) => `${name} ${quote(value)}`).join(' and ');
  return new ToolCallException(
    `${values ? `With ${values}, the` : 'The'} request does not reach this tool's own route, so it was not run`,
  );
}

function headersOf(given: IncomingHttpHeaders, versionHeaders: IncomingHttpHeaders): IncomingHttpHeaders {
  const headers: IncomingHttpHeaders = {
    host: String(given[':authority'] ?? 'localhost'),
    accept: 'application/json, */*',
  };
  for (const name in given)
    if (given[name] !== undefined && !MESSAGE_HEADER.test(name)) headers[name] = given[name];
  for (const name in versionHeaders) {
    if (versionHeaders[name] === undefined) delete headers[name];
    else headers[name] = versionHeaders[name];
  }
  return headers;
}

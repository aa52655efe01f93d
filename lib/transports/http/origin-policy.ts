import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Settings } from '../../options/settings.js';
import { invalidRequest } from '../../protocol/protocol-errors.js';
import { quote } from '../../utils/json.js';

export const ALLOWED_METHODS = 'GET, POST, DELETE, OPTIONS';
const LOOPBACK = /^https?:\/\/(([a-z\d-]+\.)*localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?$/;
const EXPOSED_HEADERS = 'Mcp-Session-Id, WWW-Authenticate';
const USUAL_HEADERS =
  'Authorization, Content-Type, Last-Event-ID, Mcp-Method, Mcp-Name, Mcp-Protocol-Version, Mcp-Session-Id';

/** Keeps web pages that the operator has not listed away from the endpoint, and lets the listed ones in. */
export function checkOrigin(
  { headers }: IncomingMessage,
  response: ServerResponse,
  { allowedOrigins, allowedHosts }: Settings,
): void {
  if (allowedHosts) {
    const host = String(headers.host ?? headers[':authority']).toLowerCase();
    if (![host, host.replace(/:\d+$/, ''), '*'].some((candidate) => allowedHosts.includes(candidate))) {
      throw invalidRequest(`The host ${quote(host)} is not in allowedHosts`, 'forbidden');
    }
  }
  if (headers.origin === undefined) return;
  const origin = headers.origin.toLowerCase();
  if (
    !(allowedOrigins
      ? allowedOrigins.includes(origin) || allowedOrigins.includes('*')
      : LOOPBACK.test(origin))
  ) {
    throw invalidRequest(`The origin ${quote(origin)} is not in allowedOrigins`, 'forbidden');
  }
  response.setHeader('Access-Control-Allow-Origin', headers.origin);
  response.setHeader('Vary', 'Origin');
  exposeHeaders(response);
}

/** Adds to what the app's own CORS settings expose. */
export function exposeHeaders(response: ServerResponse): void {
  const exposed = String(response.getHeader('Access-Control-Expose-Headers') ?? '');
  if (!exposed.includes(EXPOSED_HEADERS))
    response.setHeader(
      'Access-Control-Expose-Headers',
      exposed ? `${exposed}, ${EXPOSED_HEADERS}` : EXPOSED_HEADERS,
    );
}

export function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  // `Mcp-Param-*` headers are open-ended, so what the browser asks for is allowed.
  const asked = (headers['access-control-request-headers'] ?? '')
    .split(/\s*,\s*/)
    .filter((name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name));
  response.writeHead(204, {
    Allow: ALLOWED_METHODS,
    'Access-Control-Allow-Methods': ALLOWED_METHODS,
    'Access-Control-Allow-Headers': [USUAL_HEADERS, ...asked].join(', '),
    'Access-Control-Max-Age': '600',
  });
  response.end();
}

import type { McpRequest } from '../../options/module-options.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';

/** What a task knows of its caller's request without a capture: the names of what it had, and not the values. */
export interface RequestOutline {
  readonly method: unknown;
  readonly url: unknown;
  readonly properties: string[];
  readonly headers: string[];
}

/** Its own, and those of its classes. */
export function propertyNamesOf(object: object): string[] {
  const names = Object.keys(object);
  // The last prototype is `Object`'s.
  for (
    let at = Object.getPrototypeOf(object);
    at && Object.getPrototypeOf(at);
    at = Object.getPrototypeOf(at)
  )
    names.push(...Object.getOwnPropertyNames(at).filter((name) => name !== 'constructor'));
  return names;
}

export function outlineOf(request: McpRequest): RequestOutline {
  const { method, url, raw } = request as McpRequest & { method?: string; url?: string; raw?: object };
  const properties = [...new Set([...propertyNamesOf(request), ...Object.keys(raw ?? {})])];
  return { method, url, properties, headers: Object.keys(request.headers) };
}

/** Makes each of the names that the target lacks throw when it is read, until it is set. */
export function forbid<Target extends object>(
  target: Target,
  names: readonly string[],
  prefix: string,
): Target {
  for (const name of names.filter((each) => !(each in target))) {
    Object.defineProperty(target, name, {
      configurable: true,
      enumerable: true,
      get() {
        throw new McpException(
          McpErrorCode.InternalError,
          `${prefix}${name} did not travel with this task: add it to the context option of the task runner`,
        );
      },
      set(value: unknown) {
        Object.defineProperty(target, name, { value, writable: true });
      },
    });
  }
  return target;
}

function standIn(fields: Partial<McpRequest> & Record<string, unknown>): McpRequest {
  const get = (name: string): unknown => request.headers[name.toLowerCase()];
  const request: McpRequest = Object.assign({ headers: {} }, fields, { get, header: get });
  return request;
}

export function requestFrom({ method, url, properties, headers }: RequestOutline): McpRequest {
  const request = standIn({ method, url, originalUrl: url, headers: forbid({}, headers, 'The header ') });
  // Nest itself reads Fastify's `raw`.
  if (properties.includes('raw')) Object.defineProperty(request, 'raw', { value: request, writable: true });
  return forbid(request, properties, 'request.');
}

/** Format 1 kept no outline. */
export function requestOfFormat1(identity: Partial<McpRequest>): McpRequest {
  return standIn({
    method: 'POST',
    url: '/',
    query: {},
    params: {},
    body: {},
    cookies: {},
    socket: {},
    ...identity,
  });
}

import { stringify } from 'node:querystring';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import type { McpRequest } from '../../options/module-options.js';
import { getOwn, isJsonObject, type JsonObject, mapValues } from '../../protocol/json.js';

export interface RouteLine {
  readonly method: string;
  /** The pattern, as in `/api/orders/:id`. */
  readonly path: string;
}

export interface RestParts {
  readonly params: JsonObject;
  readonly query: JsonObject;
  readonly body: unknown;
}

export const PATH_VARIABLE = /[:*]([\w$]+)/g;

/** Path and query values reach a route as strings. */
function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  return isJsonObject(value) ? mapValues(value, asText, null) : value === null ? undefined : String(value);
}

/** The real request as it would look had the call come over REST, so that ownership checks and caches hold. */
export function viewRequest(
  real: McpRequest,
  { method, path: pattern }: RouteLine,
  parts: RestParts,
): McpRequest {
  const params = asText(parts.params) as JsonObject;
  const query = asText(parts.query) as JsonObject;
  const segment = (name: string): string =>
    [getOwn(params, name) ?? []]
      .flat()
      .map((value) => stringify({ '': String(value) }).slice(1))
      .join('/');
  const path = pattern
    .replace(/\{([^{}]*)\}/g, (_group, inner: string) =>
      [...inner.matchAll(PATH_VARIABLE)].every(([, name]) => segment(name!)) ? inner : '',
    )
    .replace(PATH_VARIABLE, (_variable, name: string) => segment(name));
  const flat = mapValues(
    query,
    (value) => ([value].flat().some(isJsonObject) ? JSON.stringify(value) : value),
    null,
  );
  const search = stringify(flat as Record<string, string>);
  const url = search ? `${path}?${search}` : path;
  const own = {
    method,
    url,
    originalUrl: url,
    path,
    params,
    query,
    body: parts.body,
    rawBody: undefined,
    route: { path: pattern },
  };

  const view = overlay(real, own);
  const { raw, routeOptions } = real as { raw?: object; routeOptions?: object };
  if (raw)
    Object.defineProperties(
      view,
      describe({
        raw: overlay(raw, { method, url, originalUrl: url }),
        routeOptions: { ...routeOptions, method, url: pattern },
      }),
    );
  // A user that a route's guard identifies is the caller of the whole request.
  return Object.defineProperty(view, 'user', {
    get: () => real.user,
    set(user: unknown) {
      real.user = user;
    },
    enumerable: true,
    configurable: true,
  });
}

function describe(values: object): PropertyDescriptorMap {
  return Object.getOwnPropertyDescriptors(values);
}

function overlay<Base extends object>(base: Base, values: object): Base {
  // Its own context id makes the view the `REQUEST` of scoped providers.
  return Object.create(base, describe({ ...values, [REQUEST_CONTEXT_ID]: undefined })) as Base;
}

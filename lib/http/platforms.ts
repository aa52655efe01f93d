import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { ADMISSION, type GatedRequest } from './gate.js';

/** Returns `undefined` for a request that is none of its business, else whether to let the request go on. */
export type Interceptor = (
  request: GatedRequest,
  raw: IncomingMessage,
  response: ServerResponse,
) => Promise<unknown> | undefined;

/** What differs between Nest's HTTP adapters. */
export interface Platform {
  /** Puts the interceptor ahead of everything that the app adds. */
  install(adapter: AbstractHttpAdapter, intercept: Interceptor, endpointPath: () => string): void;
  /** Takes the response away from the framework. */
  takeOver(request: unknown, response: unknown): [IncomingMessage, ServerResponse];
}

/** Express and `@nestjs/platform-node`, whose request and response are Node's own. */
const connectStyle: Platform = {
  install(adapter, intercept) {
    adapter.use(function mcpGate(request: IncomingMessage, response: ServerResponse, next: () => void): void {
      const verdict = intercept(request, request, response);
      if (verdict) void verdict.then((goesOn) => goesOn && next());
      else next();
    });
  },
  takeOver: (request, response) => [request as IncomingMessage, response as ServerResponse],
};

type FastifyRequest = GatedRequest & { raw: IncomingMessage };

interface FastifyReply {
  raw: ServerResponse;
  hijack(): void;
  callNotFound(): void;
  getHeaders(): OutgoingHttpHeaders;
}

interface FastifyRoute {
  url: string;
  method: string | string[];
  handler(request: FastifyRequest, reply: FastifyReply): unknown;
}

interface FastifyInstance {
  initialConfig: { ignoreTrailingSlash?: boolean; routerOptions?: { ignoreTrailingSlash?: boolean } };
  addHook(name: string, hook: Function): void;
  route(route: FastifyRoute): void;
}

type Done = (error?: null, payload?: unknown) => void;

/** The gate has read the body, so Fastify's parser is given a token one, and its result is replaced. */
function preParsing(request: FastifyRequest, _reply: FastifyReply, payload: unknown, done: Done): void {
  const admission = request[ADMISSION];
  // Some clients put a content type on every request, and Fastify then insists on a body.
  if (admission && !admission.source) delete request.raw.headers['content-type'];
  if (!admission?.source) return done(null, payload);
  const token = Object.assign(new Readable({ read() {} }), {
    receivedEncodedLength: request.rawBody?.length,
  });
  token.push('0');
  token.push(null);
  done(null, token);
}

function preValidation(request: FastifyRequest, _reply: FastifyReply, done: Done): void {
  const admission = request[ADMISSION];
  if (admission) request.body = admission.body;
  done();
}

/** The gate takes the slash off the URL, so middleware sees the endpoint's own path. */
function addTrailingSlashRoute(instance: FastifyInstance, route: FastifyRoute): void {
  const { ignoreTrailingSlash, routerOptions } = instance.initialConfig;
  if (
    ignoreTrailingSlash ||
    routerOptions?.ignoreTrailingSlash ||
    route.url === '/' ||
    route.method === 'HEAD'
  )
    return;
  const handler: FastifyRoute['handler'] = (request, reply) =>
    request[ADMISSION] ? route.handler(request, reply) : reply.callNotFound();
  instance.route({ ...route, url: `${route.url}/`, handler });
}

const fastify: Platform = {
  install(adapter, intercept, endpointPath) {
    const instance = adapter.getInstance<FastifyInstance>();
    instance.addHook('onRequest', (request: FastifyRequest, reply: FastifyReply, done: Done) => {
      const verdict = intercept(request, request.raw, reply.raw);
      if (verdict) void verdict.then((goesOn) => (goesOn ? done() : reply.hijack()));
      else done();
    });
    instance.addHook('onRoute', (route: FastifyRoute) => {
      if (route.url !== endpointPath()) return;
      Object.assign(route, { bodyLimit: Number.MAX_SAFE_INTEGER, preParsing, preValidation });
      addTrailingSlashRoute(instance, route);
    });
  },
  takeOver(request, response) {
    const reply = response as FastifyReply;
    reply.hijack();
    // What plugins such as CORS have set so far.
    for (const [name, value] of Object.entries(reply.getHeaders()))
      if (value !== undefined) reply.raw.setHeader(name, value);
    return [(request as FastifyRequest).raw, reply.raw];
  },
};

export function platformOf(adapter: AbstractHttpAdapter): Platform {
  return adapter.getType() === 'fastify' ? fastify : connectStyle;
}

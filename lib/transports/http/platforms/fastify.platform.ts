import type {
  IncomingHttpHeaders,
  IncomingMessage,
  OutgoingHttpHeaders,
  Server,
  ServerResponse,
} from 'node:http';

import { ACCEPTED_REQUEST, type GatedRequest } from '../gate.js';
import type { Platform } from './platform.js';

/** The headers that the app's own hooks have laid over the request. */
const OVERLAY = Symbol('header overlay');

type FastifyRequest = GatedRequest & { raw: IncomingMessage; [OVERLAY]?: IncomingHttpHeaders | null };

interface FastifyReply {
  raw: ServerResponse;
  readonly sent: boolean;
  hijack(): void;
  getHeaders(): OutgoingHttpHeaders;
}

interface FastifyInstance {
  server: Server;
  addHook(name: string, hook: Function): void;
}

type Done = (error?: null, payload?: unknown) => void;

const NO_BODY = { 'content-type': undefined, 'content-length': undefined, 'transfer-encoding': undefined };

/** The gate has read the body, so Fastify's parser is shown a request without one. Its `headers` setter only overlays. */
function preParsing(request: FastifyRequest, _reply: FastifyReply, payload: unknown, done: Done): void {
  if (request[ACCEPTED_REQUEST]) {
    const { headers, raw } = request;
    request[OVERLAY] = headers === raw.headers ? null : headers;
    request.headers = request[OVERLAY] ? { ...headers, ...NO_BODY } : NO_BODY;
  }
  done(null, payload);
}

function preValidation(request: FastifyRequest, _reply: FastifyReply, done: Done): void {
  if (request[ACCEPTED_REQUEST]) request.headers = request[OVERLAY]!;
  done();
}

export const fastifyPlatform: Platform = {
  install(adapter, middleware) {
    const instance = adapter.getInstance<FastifyInstance>();
    // Routing, CORS and middleware all come before any hook that a module can add.
    instance.server.prependListener('request', (raw, response) => {
      middleware.normalize(raw);
      if (raw.method === 'OPTIONS') void middleware.intercept(raw, raw, response);
    });
    instance.addHook('onRequest', (request: FastifyRequest, reply: FastifyReply, done: Done) => {
      const verdict = middleware.intercept(request, request.raw, reply.raw);
      if (verdict) void verdict.then((goesOn) => (goesOn ? done() : reply.hijack()));
      else done();
    });
    instance.addHook('onRoute', (route: { url: string }) => {
      if (route.url === middleware.path())
        Object.assign(route, { bodyLimit: Number.MAX_SAFE_INTEGER, preParsing, preValidation });
    });
  },

  unwrap: (request, response) => [(request as FastifyRequest).raw, (response as FastifyReply).raw],

  takeOver(response) {
    const reply = response as FastifyReply;
    if (reply.sent) return;
    reply.hijack();
    // What plugins such as CORS have set so far.
    for (const [name, value] of Object.entries(reply.getHeaders()))
      if (value !== undefined) reply.raw.setHeader(name, value);
  },
};

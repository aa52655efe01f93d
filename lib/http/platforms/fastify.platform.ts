import type { IncomingMessage, OutgoingHttpHeaders, Server, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { ADMISSION, type GatedRequest } from '../gate.js';
import type { Platform } from './platform.js';

type FastifyRequest = GatedRequest & { raw: IncomingMessage };

interface FastifyReply {
  raw: ServerResponse;
  hijack(): void;
  getHeaders(): OutgoingHttpHeaders;
}

interface FastifyInstance {
  server: Server;
  addHook(name: string, hook: Function): void;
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

function mountCovers(mount: unknown, path: string): boolean {
  if (mount instanceof RegExp) return path.search(mount) === 0;
  const literal = String(mount).replace(/[:*({].*/, '');
  return (
    path.startsWith(literal) &&
    (literal !== mount || /^\/|^$/.test(path.slice(literal.replace(/\/$/, '').length)))
  );
}

export const fastifyPlatform: Platform = {
  install(adapter, front) {
    const instance = adapter.getInstance<FastifyInstance>();
    // Routing, CORS and middleware all come before any hook that a module can add.
    instance.server.prependListener('request', (raw, response) => {
      front.normalize(raw);
      if (raw.method === 'OPTIONS') void front.intercept(raw, raw, response);
    });
    instance.addHook('onRequest', (request: FastifyRequest, reply: FastifyReply, done: Done) => {
      const verdict = front.intercept(request, request.raw, reply.raw);
      if (verdict) void verdict.then((goesOn) => (goesOn ? done() : reply.hijack()));
      else done();
    });
    instance.addHook('onRoute', (route: { url: string }) => {
      if (route.url === front.path())
        Object.assign(route, { bodyLimit: Number.MAX_SAFE_INTEGER, preParsing, preValidation });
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

  mountedMiddleware(adapter) {
    const instance = adapter.getInstance<Record<symbol, [unknown, Function?][]>>();
    const key = Object.getOwnPropertySymbols(instance).find(
      ({ description }) => description === 'fastify-middie-middlewares',
    );
    return (key ? instance[key]! : [])
      .filter(([, handler]) => handler)
      .map(([mounts]) => ({
        name: `app.use('${String(mounts)}')`,
        covers: (path) => [mounts].flat().some((mount) => mountCovers(mount, path)),
      }));
  },
};

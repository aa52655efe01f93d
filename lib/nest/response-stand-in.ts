import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { HttpException } from '@nestjs/common';
import type { JsonObject } from '../utils/json.js';

/** Headers that describe a body or a redirect, which the reply to an MCP request is not. */
const BODY_HEADER = /^(content-|transfer-encoding$|location$|etag$|cache-control$|mcp-)/i;

/**
 * What enhancers get from `getResponse()`. It speaks the response dialects of the HTTP adapters.
 * Headers such as rate limits reach the real response; a status and a body are only recorded.
 */
export class ResponseStandIn {
  statusCode = 200;
  headersSent = false;
  private body: unknown;

  constructor(
    readonly req: object,
    private readonly real: ServerResponse | undefined,
  ) {}

  /** What was written, as the exception that would have written it. */
  toException(cause: unknown): HttpException | undefined {
    if (!this.headersSent) return undefined;
    let body = this.body instanceof Uint8Array ? Buffer.from(this.body).toString() : this.body;
    try {
      if (typeof body === 'string') body = JSON.parse(body);
    } catch {
      // Plain text stays as it is.
    }
    // Some apps send every error with 200 and a code in the body. That is no licence to show an unknown one.
    const original = cause instanceof HttpException ? cause.getStatus() : 500;
    return new HttpException(
      (body ?? '') as JsonObject,
      this.statusCode >= 400 ? this.statusCode : original,
      { cause },
    );
  }

  get raw(): this {
    return this;
  }

  get request(): object {
    return this.req;
  }

  get sent(): boolean {
    return this.headersSent;
  }

  get locals(): JsonObject {
    return (((this.real ?? this.req) as { locals?: JsonObject }).locals ??= {});
  }

  status(code: number): this {
    this.statusCode = code;
    return this;
  }

  send(body?: unknown): this {
    this.headersSent = true;
    this.body ??= body;
    return this;
  }

  sendStatus(code: number): this {
    return this.status(code).send();
  }

  writeHead(code: number): this {
    return this.status(code);
  }

  setHeader(name: string | OutgoingHttpHeaders, value?: OutgoingHttpHeader): this {
    for (const [header, given] of typeof name === 'string'
      ? [[name, value] as const]
      : Object.entries(name)) {
      if (given !== undefined && !BODY_HEADER.test(header) && this.real?.headersSent === false)
        this.real.setHeader(header, given);
    }
    return this;
  }

  getHeader(name: string): OutgoingHttpHeader | undefined {
    return this.real?.getHeader(name);
  }

  getHeaders(): OutgoingHttpHeaders {
    return this.real?.getHeaders() ?? {};
  }

  hasHeader(name: string): boolean {
    return this.getHeader(name) !== undefined;
  }

  once(event: string, listener: () => void): this {
    this.real?.once(event, listener);
    return this;
  }

  ignore(): this {
    return this;
  }
}

const ALIASES = {
  status: ['code'],
  send: ['json', 'jsonp', 'end', 'write', 'render', 'redirect'],
  setHeader: ['header', 'headers', 'set', 'append', 'appendHeader'],
  getHeader: ['get'],
  once: ['on'],
  ignore: [
    'type',
    'contentType',
    'cookie',
    'setCookie',
    'clearCookie',
    'removeHeader',
    'vary',
    'location',
    'off',
    'removeListener',
  ],
} as const;

for (const [method, aliases] of Object.entries(ALIASES)) {
  const value = ResponseStandIn.prototype[method as keyof typeof ALIASES];
  for (const alias of aliases)
    Object.defineProperty(ResponseStandIn.prototype, alias, { value, writable: true });
}

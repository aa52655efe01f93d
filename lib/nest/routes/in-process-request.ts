import type { IncomingHttpHeaders, IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { ToolCallException } from '../../protocol/exceptions.js';
import type { JsonObject } from '../../utils/json.js';
import lazy from '../../utils/lazy.cjs';
import { WatchableMessage } from './request-watch.js';

const { ServerResponse } = lazy.http();

export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer | undefined;
}

export interface HttpReply {
  readonly status: number;
  /** With names in lower case. */
  readonly headers: ReadonlyMap<string, string>;
  readonly body: Buffer;
}

const LOOPBACK = { remoteAddress: '127.0.0.1', remoteFamily: 'IPv4' };
const CONNECTION_FIELDS = [
  'remoteAddress',
  'remoteFamily',
  'remotePort',
  'localAddress',
  'localPort',
  'encrypted',
  'authorized',
  'servername',
] as const;

/** Keeps what a response writes, and describes the connection of the caller. */
class CollectingSocket extends Duplex {
  readonly chunks: Buffer[] = [];
  private size = 0;
  private idleTimer: NodeJS.Timeout | undefined = undefined;

  constructor(
    readonly server: Server,
    private readonly peer: Partial<TLSSocket>,
    private readonly maxBytes: number,
  ) {
    super();
    for (const field of CONNECTION_FIELDS) (this as JsonObject)[field] = (peer as JsonObject)[field];
  }

  override _read(): void {}

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
    this.idleTimer?.refresh();
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size <= this.maxBytes) done();
    else
      done(
        new ToolCallException(
          `The route's reply is larger than the limit of ${this.maxBytes} bytes (maxResultBytes)`,
        ),
      );
  }

  address(): object {
    return this.peer.address?.() ?? {};
  }

  getPeerCertificate(isDetailed?: boolean): object | undefined {
    return this.peer.getPeerCertificate?.(isDetailed);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.idleTimer);
    done(error);
  }

  setTimeout(timeout: number, onTimeout?: () => void): this {
    clearTimeout(this.idleTimer);
    this.idleTimer = timeout > 0 ? setTimeout(() => this.emit('timeout'), timeout).unref() : undefined;
    return onTimeout ? this.once('timeout', onTimeout) : this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }
}

/** Node's own request and response, over a socket that leads nowhere. */
export class InProcessRequest {
  readonly message: IncomingMessage;
  private readonly socket: CollectingSocket;

  /** `peer` is the caller's socket. A caller without one is on this machine. */
  constructor(
    server: Server,
    { method, url, headers, body }: HttpRequest,
    peer: Socket | undefined,
    maxBytes: number,
  ) {
    this.socket = new CollectingSocket(
      server,
      peer?.remoteAddress ? (peer as TLSSocket) : LOOPBACK,
      maxBytes,
    );
    const message = (this.message = new WatchableMessage(this.socket as Duplex as Socket));
    message.method = method;
    message.url = url;
    message.httpVersion = '1.1';
    message.httpVersionMajor = message.httpVersionMinor = 1;
    message.headers = headers;
    for (const name in headers)
      for (const value of Array.isArray(headers[name]) ? headers[name] : [headers[name]!])
        message.rawHeaders.push(name, value);
    message.complete = true;
    if (body) message.push(body);
    message.push(null);
  }

  send(): Promise<HttpReply> {
    const { socket, message } = this;
    const response = new ServerResponse(message);
    response.useChunkedEncodingByDefault = false;
    response.sendDate = false;
    response.assignSocket(socket as Duplex as Socket);
    return new Promise((resolve, reject) => {
      socket.on('error', reject).on('close', () => {
        message.destroy();
        if (!response.writableFinished)
          reject(new Error('The route closed the connection before its reply was whole'));
      });
      // Node's server does these two for its own sockets.
      socket.on(
        'timeout',
        () => response.emit('timeout', socket) || message.emit('timeout', socket) || socket.destroy(),
      );
      socket.on('drain', () => response.emit('drain'));
      response.on('finish', () => {
        resolve(parseReply(Buffer.concat(socket.chunks.splice(0)), response.chunkedEncoding));
        message.resume();
        process.nextTick(() => socket.destroy());
      });
      socket.server.emit('request', message, response);
    });
  }

  /** To the app, the client has gone. */
  abort(reason: Error): void {
    this.socket.emit('error', reason);
    this.socket.destroy();
  }
}

/** From the bytes, since `getHeaders` does not show what an adapter passes to `writeHead`. */
function parseReply(bytes: Buffer, isChunked: boolean): HttpReply {
  const end = bytes.indexOf('\r\n\r\n');
  const lines = bytes.toString('latin1', 0, end).split('\r\n');
  const status = Number(lines.shift()!.slice('HTTP/1.1 '.length, 'HTTP/1.1 200'.length));
  const rest = bytes.subarray(end + 4);
  // Such as 103 Early Hints.
  if (status < 200 && rest.length > 0) return parseReply(rest, isChunked);
  const headers = new Map<string, string>();
  for (const line of lines) {
    const colon = line.indexOf(':');
    headers.set(line.slice(0, colon).toLowerCase(), line.slice(colon + 2));
  }
  return { status, headers, body: isChunked ? joinChunks(rest) : rest };
}

/** For a route that sets `Transfer-Encoding` itself, as a proxy does. */
function joinChunks(bytes: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let at = 0, size = 1; size > 0; at += size + 2) {
    const lineEnd = bytes.indexOf('\r\n', at);
    size = Number.parseInt(bytes.toString('latin1', at, lineEnd), 16);
    at = lineEnd + 2;
    chunks.push(bytes.subarray(at, at + size));
  }
  return Buffer.concat(chunks);
}

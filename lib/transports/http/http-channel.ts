import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Channel } from '../../context/exchange.js';
import type { Acceptance } from './accept.js';
import { isGone, type RequestMemory } from './request-memory.js';

const STREAM_HEADERS: OutgoingHttpHeaders = {
  'Content-Type': 'text/event-stream',
  // Compression middleware and proxies would otherwise hold events back.
  'Cache-Control': 'no-cache, no-transform',
  'X-Accel-Buffering': 'no',
};
/** Past the socket's own buffer, a reply stays in memory until the client reads it. */
const LARGE_REPLY = 64 * 1024;
const SMALL_REPLY = 4096;
const STALL_TIMEOUT = 60_000;

/** The response to one request: plain JSON, unless something must be sent before the reply. */
export class HttpChannel implements Channel {
  readonly canStream: boolean;
  isStreaming = false;
  private isQuiet = false;
  private isHolding = false;
  private unsent = '';
  private closeListeners: (() => void)[] | undefined = undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly accepts: Acceptance,
    private readonly maxBufferedBytes: number,
    private readonly memory?: RequestMemory,
    /** Until it is called, the app may still answer the request. */
    private readonly beforeHeaders?: () => void,
  ) {
    this.canStream = accepts.stream;
  }

  get isClosed(): boolean {
    return isGone(this.response) || this.response.writableEnded;
  }

  onClose(listener: () => void): void {
    if (this.isClosed) return listener();
    if (!this.closeListeners)
      this.response.on('close', () => this.closeListeners?.splice(0).forEach((each) => each()));
    (this.closeListeners ??= []).push(listener);
  }

  /** The message is JSON text, which has no line breaks, so it cannot split an event. */
  send(message: string): void {
    if (this.canStream) this.enqueue(`event: message\ndata: ${message}\n\n`);
  }

  /** Sends the headers of a stream. Some proxies hold them until a first byte follows. */
  open(): void {
    this.enqueue(': open\n\n');
  }

  /** Called at intervals. A response that was silent for a whole one gets a comment. */
  keepAlive(): void {
    if (this.isQuiet && this.canStream) this.enqueue(': keep-alive\n\n');
    this.isQuiet = true;
  }

  /** Whether the memory budget lets this much more wait for the client to read it. */
  hasRoomFor(length: number): boolean {
    const unread = this.response.writableLength + this.unsent.length + length;
    if (unread <= SMALL_REPLY && !this.isHolding) return true;
    this.isHolding = unread > SMALL_REPLY;
    return this.memory?.holdUnsent(unread) ?? true;
  }

  finish(status: number, body: string | undefined, headers: OutgoingHttpHeaders): void {
    const { response } = this;
    this.closeListeners = undefined;
    if (this.isClosed || (response.headersSent && !this.isStreaming)) return;
    if (!this.isStreaming) this.beforeHeaders?.();
    if (body !== undefined && body.length + response.writableLength > LARGE_REPLY)
      response.setTimeout(STALL_TIMEOUT, () => response.destroy());
    if (
      this.isStreaming ||
      (status === 200 && this.canStream && (body === undefined || !this.accepts.json))
    ) {
      this.startStream(headers);
      response.end(this.unsent + (body === undefined ? '' : `event: message\ndata: ${body}\n\n`));
    } else if (body === undefined) {
      response.writeHead(status === 200 ? 202 : status, headers).end();
    } else {
      headers['Content-Type'] = 'application/json';
      headers['Content-Length'] = Buffer.byteLength(body);
      response.writeHead(status, headers);
      // Node would copy the whole body to put the headers before it.
      if (body.length > LARGE_REPLY) response.flushHeaders();
      response.end(body);
    }
  }

  private startStream(headers?: OutgoingHttpHeaders): void {
    if (!this.isStreaming) this.response.writeHead(200, { ...headers, ...STREAM_HEADERS });
    this.isStreaming = true;
  }

  /** The events of one turn go out in one write. */
  private enqueue(text: string): void {
    if (this.isClosed || (this.response.headersSent && !this.isStreaming)) return;
    if (
      this.response.writableLength + this.unsent.length > this.maxBufferedBytes ||
      !this.hasRoomFor(text.length)
    )
      return void this.response.destroy();
    if (!this.isStreaming) this.beforeHeaders?.();
    this.startStream();
    this.isQuiet = false;
    if (this.unsent === '') process.nextTick(() => this.flush());
    this.unsent += text;
  }

  private flush(): void {
    if (!this.isClosed) this.response.write(this.unsent);
    this.unsent = '';
  }
}

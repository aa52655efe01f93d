// A bare keep-alive HTTP/1.1 client, so that making the load costs less than serving it.
import { connect } from 'node:net';

const LONGEST_IDLE = 3000;

export class Connection {
  #socket;
  #buffer = Buffer.alloc(0);
  #pending;
  #usedAt = performance.now();

  constructor(port) {
    this.#socket = connect({ port, host: '127.0.0.1', noDelay: true });
    this.#socket.on('data', (data) => this.#read(data));
    this.#socket.on('error', () => {});
    this.#socket.on('close', () => this.#pending?.reject(new Error('The server closed the connection')));
  }

  get isClosed() {
    // A server may be closing an idle connection at this very moment.
    return !this.#socket.writable || (!this.#pending && performance.now() - this.#usedAt > LONGEST_IDLE);
  }

  /** `onData` gets each piece of the body as it arrives. */
  request(method, headers, body = '', onData = undefined, path = '/mcp') {
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject, onData, pieces: [], remaining: 0 };
      this.#socket.write(
        `${method} ${path} HTTP/1.1\r\nhost: 127.0.0.1\r\n${headers}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
      );
    });
  }

  /** Stops reading, as a stalled client does. */
  pause() {
    this.#socket.pause();
  }

  close() {
    this.#pending = undefined;
    this.#socket.destroy();
  }

  #read(data) {
    this.#buffer = this.#buffer.length > 0 ? Buffer.concat([this.#buffer, data]) : data;
    while (this.#pending && this.#step(this.#pending));
  }

  #take(length) {
    const taken = this.#buffer.subarray(0, length);
    this.#buffer = this.#buffer.subarray(length);
    return taken;
  }

  /** Returns whether it could go on. */
  #step(response) {
    if (response.remaining > 0) {
      const piece = this.#take(response.remaining);
      response.remaining -= piece.length;
      if (response.onData) response.onData(piece.toString());
      response.pieces.push(piece);
      return response.remaining === 0 && (response.isChunked || this.#finish(response));
    }
    const end = this.#buffer.indexOf(response.head ? '\r\n' : '\r\n\r\n');
    if (end < 0) return false;
    if (!response.head) {
      response.head = this.#take(end + 4).toString();
      response.isChunked = /transfer-encoding: chunked/i.test(response.head);
      response.remaining = Number(/content-length: (\d+)/i.exec(response.head)?.[1] ?? 0);
      response.onData?.('');
      return response.isChunked || response.remaining > 0 || this.#finish(response);
    }
    const line = this.#take(end + 2)
      .toString()
      .trim();
    if (line === '') return !response.isLast || this.#finish(response);
    response.remaining = parseInt(line, 16);
    response.isLast = response.remaining === 0;
    return true;
  }

  #finish({ resolve, head, pieces }) {
    this.#pending = undefined;
    this.#usedAt = performance.now();
    if (/^connection: close/im.test(head)) this.#socket.destroy();
    resolve({
      status: Number(head.slice(9, 12)),
      head,
      body: pieces.length === 1 ? pieces[0] : Buffer.concat(pieces),
    });
    return false;
  }
}

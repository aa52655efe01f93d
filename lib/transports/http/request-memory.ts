import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Http2ServerResponse } from 'node:http2';
import { tokenPrincipal, unverifiedAccountOf } from '../../core/access.js';
import type { McpRequest } from '../../options/module-options.js';
import { McpUnavailableException } from '../../protocol/exceptions.js';
import { LIMITS } from '../../protocol/limits.js';
import { OUT_OF_MEMORY, REQUEST_BYTES, sizeOfJson } from '../../store/capacity.js';
import type { McpCap, McpHolder, McpShare } from '../../store/fair-cap.js';
import { digest } from '../../utils/digest.js';

/** An HTTP/2 response has no `destroyed` of its own. */
export const isGone = (response: ServerResponse): boolean =>
  response.destroyed || !!(response as unknown as Http2ServerResponse).stream?.destroyed;

const waiting = new WeakMap<object, number>();

/** A pipelined request is not told when its connection closes, so it begins only when its turn comes, if ever. */
export function turnOf({ socket }: IncomingMessage, response: ServerResponse): Promise<void> | undefined {
  if (response.socket !== null || !(socket as { _httpMessage?: unknown })._httpMessage) return undefined;
  const count = (waiting.get(socket) ?? 0) + 1;
  waiting.set(socket, count);
  if (count > LIMITS.pipelinedRequests) socket.destroy();
  return new Promise((resolve) =>
    response.once('socket', () => (waiting.set(socket, waiting.get(socket)! - 1), resolve())),
  );
}

/** One request's share of the memory budget: from its first byte until its call has ended and its reply has left. */
export class RequestMemory implements McpHolder {
  private readonly share: McpShare;
  private bodyBytes = 0;
  private isOpen = true;
  private isServing = false;

  constructor(
    budget: McpCap,
    private readonly request: McpRequest,
    private readonly response: ServerResponse,
  ) {
    this.share = budget.take(0, this)!;
    const close = (): void => {
      this.isOpen = false;
      if (!this.isServing) this.share.release();
    };
    if (isGone(response)) close();
    else response.on('finish', close).on('close', close);
  }

  /** Guards have yet to run when a body is read. */
  get account(): string {
    const { auth } = this.request;
    return auth?.subject ? `${digest(tokenPrincipal(auth))} ` : unverifiedAccountOf(this.request);
  }

  evict(): void {
    this.response.destroy();
  }

  holdBody(length: number, values?: number): void {
    const bytes = REQUEST_BYTES + sizeOfJson(length, values);
    if (!this.share.resize(bytes)) throw new McpUnavailableException(OUT_OF_MEMORY);
    this.bodyBytes = bytes;
  }

  /** What the client has yet to read. It is held as text and as bytes. */
  holdUnsent(length: number): boolean {
    return this.share.resize(this.bodyBytes + 2 * length);
  }

  /** A session's call goes on when its client has left, and a body that waits for its turn is still held. */
  setServing(isServing: boolean): void {
    this.isServing = isServing;
    if (!isServing && !this.isOpen) this.share.release();
  }
}

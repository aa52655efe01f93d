import type { IncomingMessage } from 'node:http';
import { tooLarge } from '../../protocol/messages.js';
import { invalidRequest } from '../../protocol/protocol-errors.js';
import getRawBody from 'raw-body';

const JSON_TYPE = /^\s*application\/json\s*(;|$)/i;
const LONGEST_DISCARD = 5000;

export function checkBodyHeaders({ headers }: IncomingMessage): void {
  if (!JSON_TYPE.test(headers['content-type'] ?? ''))
    throw invalidRequest('Content-Type must be application/json', 'wrong-type');
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw invalidRequest('Content-Encoding is not supported: send the body uncompressed', 'wrong-type');
}

export function readBytes(request: IncomingMessage, limit: number): Promise<Buffer> {
  return getRawBody(request, { limit, length: request.headers['content-length'] }).catch((error: unknown) => {
    // A client that is still sending would not read the refusal.
    request.resume();
    setTimeout(() => request.complete || request.destroy(), LONGEST_DISCARD).unref();
    throw (error as { status?: number }).status === 413
      ? tooLarge(limit)
      : invalidRequest('The body did not arrive whole');
  });
}

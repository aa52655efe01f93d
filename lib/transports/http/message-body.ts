import type { IncomingMessage } from 'node:http';
import { type Readable, Transform } from 'node:stream';
import { tooLarge } from '../../protocol/messages.js';
import { invalidRequest, isOutage } from '../../protocol/protocol-errors.js';
import type { RequestMemory } from './request-memory.js';
import lazy from '../../utils/lazy.cjs';
import { ownTurn } from '../../utils/own-turn.js';

const JSON_TYPE = /^\s*application\/json\s*(;|$)/i;
const LONGEST_DISCARD = 5000;
const LARGE_BODY = 256 * 1024;
let getRawBody: ReturnType<typeof lazy.rawBody> | undefined;

export function checkBodyHeaders({ headers }: IncomingMessage): void {
  if (!JSON_TYPE.test(headers['content-type'] ?? ''))
    throw invalidRequest('Content-Type must be application/json', 'wrong-type');
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw invalidRequest('Content-Encoding is not supported: send the body uncompressed', 'wrong-type');
}

export async function readBytes(
  request: IncomingMessage,
  limit: number,
  memory: RequestMemory,
): Promise<Buffer> {
  const length = request.headers['content-length'];
  try {
    if (Number(length) <= limit) memory.holdBody(Number(length), 0);
    const stream = length === undefined ? metered(request, memory) : request;
    const bytes = await (getRawBody ??= lazy.rawBody())(stream, { limit, length });
    if (bytes.length > LARGE_BODY) {
      memory.setServing(true);
      await ownTurn();
      memory.setServing(false);
    }
    return bytes;
  } catch (error) {
    // A client that is still sending would not read the refusal.
    request.unpipe().resume();
    setTimeout(() => request.complete || request.destroy(), LONGEST_DISCARD).unref();
    if (isOutage(error)) throw error;
    throw (error as { status?: number }).status === 413
      ? tooLarge(limit)
      : invalidRequest('The body did not arrive whole');
  }
}

/** A body of unknown length is counted as it arrives. */
function metered(request: IncomingMessage, memory: RequestMemory): Readable {
  let length = 0;
  const meter = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      try {
        memory.holdBody((length += chunk.length), 0);
      } catch (error) {
        return done(error as Error);
      }
      done(null, chunk);
    },
  });
  return request.pipe(meter.on('error', () => {}));
}

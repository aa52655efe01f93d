import { LIMITS } from './limits.js';
import { invalidParams } from './protocol-errors.js';

const NOT_IN_A_URI = /(?:[^\x21-\x7e]|["<>\\^`{|}])+/gu;

/** Percent-encodes what a URI may not hold, such as a space or an accent, so that both spellings are one URI. */
export function normalizeUri(uri: string): string {
  // The buffer replaces half a surrogate pair, which cannot be encoded.
  return uri.replace(NOT_IN_A_URI, (characters) => encodeURIComponent(Buffer.from(characters).toString()));
}

/** The same for a URI from a client. */
export function readUri(uri: string): string {
  // An encoded character can take twelve, and the limit is on the encoded form.
  const normal = normalizeUri(uri.slice(0, LIMITS.uriLength + 1));
  if (normal.length <= LIMITS.uriLength) return normal;
  throw invalidParams(`The URI is longer than the limit of ${LIMITS.uriLength} characters`);
}

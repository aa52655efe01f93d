const NOT_IN_A_URI = /[^\x21-\x7e]|["<>\\^`{|}]/gu;

/** Percent-encodes what a URI may not hold, such as a space or an accent, so that both spellings are one URI. */
export function normalizeUri(uri: string): string {
  return uri.replace(NOT_IN_A_URI, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

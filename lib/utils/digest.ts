import { hash, randomUUID } from 'node:crypto';

export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

/** An id that cannot be guessed. */
export function randomId(): string {
  // randomUUID joins small strings, which stay apart in memory, at ten times the size, until they are copied.
  return randomUUID().toLowerCase();
}

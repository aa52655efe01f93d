import { Logger } from '@nestjs/common';

export const logger = new Logger('McpModule');

// oxlint-disable-next-line no-control-regex -- these are what must not reach a log
const CONTROL_CHARACTERS = /[\u0000-\u001f\u007f-\u009f\u2028\u2029]/g;
const LONGEST_LOGGED_MESSAGE = 4000;

/** An error's message often repeats a client's text, which must not be able to start a log line. */
function onOneLine(text: string): string {
  return text
    .slice(0, LONGEST_LOGGED_MESSAGE)
    .replace(
      CONTROL_CHARACTERS,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}

export function messageOf(error: unknown): string {
  const message: unknown =
    typeof error === 'object' && error !== null ? (error as Error).message : String(error);
  return typeof message === 'string' ? message : 'An error without a message';
}

function traceOf(error: unknown, causes = 3): string {
  const {
    stack,
    name = 'Thrown',
    cause,
  } = (typeof error === 'object' ? (error ?? {}) : {}) as Partial<Error>;
  const message = messageOf(error);
  const frames = String(stack ?? '')
    .replace(message, '')
    .split('\n')
    .filter((line) => /^\s+at /.test(line));
  const lines = [`${String(name)}: ${message}`, ...frames].map(onOneLine);
  return (
    lines.join('\n') + (cause !== undefined && causes > 0 ? `\nCaused by ${traceOf(cause, causes - 1)}` : '')
  );
}

export function logFailure(what: string, error: unknown): void {
  logger.error(onOneLine(`${what}: ${messageOf(error)}`), traceOf(error));
}

import { DefinitionError, ProblemList } from '../utils/definition-errors.js';
import { isJsonObject } from '../utils/json.js';

/** Turns what the user gave into the setting, or says what was expected. */
export type Reader<T> = (value: unknown) => T;

/** Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

function expected(what: string): never {
  throw new DefinitionError(`must be ${what}`);
}

export const withDefault =
  <T, const Fallback>(fallback: Fallback, read: Reader<T>): Reader<T | Fallback> =>
  (value) =>
    value === undefined || value === null || value === '' ? fallback : read(value);

export const optional = <T>(read: Reader<T>): Reader<T | undefined> => withDefault(undefined, read);

export const text: Reader<string> = (value) => (typeof value === 'string' ? value : expected('a string'));

export const flag: Reader<boolean> = (value) => {
  const spelling = String(value).trim().toLowerCase();
  if (spelling === 'true' || spelling === '1') return true;
  return spelling === 'false' || spelling === '0' ? false : expected('true or false');
};

export const integer =
  (least = -Infinity, most = Number.MAX_SAFE_INTEGER): Reader<number> =>
  (value) => {
    const number = typeof value === 'string' && value.trim() ? Number(value) : value;
    if (typeof number !== 'number' || !Number.isInteger(number)) return expected('a whole number');
    if (number < least) return expected(`at least ${least}`);
    return number > most ? expected(`at most ${most}`) : number;
  };

export const duration = (least?: number): Reader<number> => integer(least, LONGEST_TIMER);

export const oneOf =
  <const T extends string>(...choices: readonly T[]): Reader<T> =>
  (value) =>
    choices.includes(value as T) ? (value as T) : expected(`one of ${choices.join(', ')}`);

export const listOf =
  <T>(read: Reader<T>): Reader<T[]> =>
  (value) => {
    const items = typeof value === 'string' ? value.split(/[\s,]+/).filter(Boolean) : value;
    return Array.isArray(items) ? items.map((item) => read(item)) : expected('an array');
  };

export const satisfying =
  <T>(what: string, test: (value: T) => boolean): Reader<T> =>
  (value) =>
    test(value as T) ? (value as T) : expected(what);

export const callback = <T>(): Reader<T> =>
  satisfying<T>('a function', (value) => typeof value === 'function');

export const webUrl: Reader<string> = satisfying<string>(
  'an absolute http(s) URL without a fragment',
  (value) => typeof value === 'string' && /^https?:\/\/[^#\s]+$/i.test(value) && URL.canParse(value),
);

/** The characters that RFC 6749 allows, none of which can leave a quoted header value. */
export const scope: Reader<string> = satisfying<string>(
  'OAuth scope names, without spaces or quotes',
  (value) => typeof value === 'string' && /^[\x21\x23-\x5b\x5d-\x7e]+$/.test(value),
);

export const origin: Reader<string> = (value) => {
  const given = text(value);
  if (given === '*') return given;
  if (!/^[a-z][a-z\d+.-]*:\/\/[^/*\s]+\/?$/i.test(given) || !URL.canParse(given)) {
    return expected('"*" or origins such as https://app.example.com');
  }
  const { protocol, host } = new URL(given);
  return `${protocol}//${host}`.toLowerCase();
};

const SHORTEST_SECRET = 32;
const EXTRAS: readonly string[] = ['path', 'include', 'serverId', 'endpointDecorators'];

export type Read<Readers extends Record<string, Reader<unknown>>> = {
  readonly [Name in keyof Readers]: ReturnType<Readers[Name]>;
};

export function readAll<Readers extends Record<string, Reader<unknown>>>(
  readers: Readers,
  given: unknown,
): Read<Readers> {
  if (!isJsonObject(given)) throw new DefinitionError('must be an object');
  const problems = new ProblemList();
  for (const name of Object.keys(given).filter((key) => !Object.hasOwn(readers, key))) {
    problems.add(
      EXTRAS.includes(name)
        ? `${name}: belongs beside useFactory in forRootAsync, not in what the factory returns`
        : `${name}: is not an option`,
    );
  }
  const entries = Object.entries(readers).map(([name, read]) => [
    name,
    problems.attempt(name, () => read(given[name])),
  ]);
  problems.throwIfAny();
  return Object.fromEntries(entries) as Read<Readers>;
}

export const nonEmpty =
  <T>(read: Reader<T[]>): Reader<T[]> =>
  (value) =>
    satisfying<T[]>('a list of one or more', (items) => items.length > 0)(read(value));

const secret = satisfying<string>(
  `${SHORTEST_SECRET} characters or more; make one with "openssl rand -base64 32"`,
  (value) => typeof value === 'string' && value.length >= SHORTEST_SECRET,
);

/** One, or several of which the first is the current one. */
export const secrets: Reader<string[]> = (value) =>
  value === undefined
    ? expected('set; is its environment variable loaded?')
    : nonEmpty(listOf(secret))([value].flat());

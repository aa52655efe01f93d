import { getHeapStatistics } from 'node:v8';
import { PROTOCOL_VERSIONS, type ProtocolVersion } from '../protocol/revisions.js';
import type { Icon } from '../protocol/wire-types.js';
import type { McpStore } from '../store/store.contract.js';
import type { McpTaskRunner } from '../store/task-runner.contract.js';
import { DefinitionError, ProblemList } from '../utils/definition-errors.js';
import { isJsonObject } from '../utils/json.js';
import type { McpAuthOptions } from './auth-options.js';
import type { McpModuleExtras, McpModuleOptions } from './module-options.js';
import {
  callback,
  duration,
  flag,
  integer,
  listOf,
  oneOf,
  optional,
  origin,
  type Reader,
  satisfying,
  scope,
  text,
  webUrl,
  withDefault,
} from './option-readers.js';

const MINUTE = 60_000;
const MIB = 1024 * 1024;
const SHORTEST_SECRET = 32;
export const DEFAULT_SERVER_ID = 'default';
const EXTRAS: readonly string[] = ['path', 'include', 'serverId', 'endpointDecorators'];

type Read<Readers extends Record<string, Reader<unknown>>> = {
  readonly [Name in keyof Readers]: ReturnType<Readers[Name]>;
};

function readAll<Readers extends Record<string, Reader<unknown>>>(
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

const nonEmpty =
  <T>(read: Reader<T[]>): Reader<T[]> =>
  (value) =>
    satisfying<T[]>('a list of one or more', (items) => items.length > 0)(read(value));

const AUTH_READERS = {
  resource: webUrl,
  authorizationServers: nonEmpty(listOf(webUrl)),
  verifier: satisfying<McpAuthOptions['verifier']>(
    'a function or an object with verify()',
    (value) => typeof value === 'function' || typeof value?.verify === 'function',
  ),
  requiredScopes: withDefault([] as string[], listOf(scope)),
};

const secret = satisfying<string>(
  `${SHORTEST_SECRET} characters or more; make one with "openssl rand -base64 32"`,
  (value) => typeof value === 'string' && value.length >= SHORTEST_SECRET,
);

const READERS = {
  serverName: withDefault('nest-mcp-server', text),
  serverVersion: withDefault('unknown', text),
  title: optional(text),
  description: optional(text),
  instructions: optional(
    satisfying<NonNullable<McpModuleOptions['instructions']>>(
      'a string or a function',
      (value) => typeof value === 'string' || typeof value === 'function',
    ),
  ),
  icons: optional(listOf(satisfying<Icon>('icons with a src', (icon) => typeof icon?.src === 'string'))),
  websiteUrl: optional(text),
  protocolVersions: withDefault(PROTOCOL_VERSIONS, (value): readonly ProtocolVersion[] =>
    nonEmpty(listOf(oneOf(...PROTOCOL_VERSIONS)))(value)
      .toSorted()
      .toReversed(),
  ),
  allowedOrigins: optional(listOf(origin)),
  allowedHosts: optional(listOf((value) => text(value).toLowerCase())),
  mrtrMode: optional(oneOf('replay', 'continuation')),
  requestStateSecret: optional((value) => nonEmpty(listOf(secret))([value].flat())),
  requestStateTtl: withDefault(10 * MINUTE, duration(1)),
  continuationTimeout: withDefault(5 * MINUTE, duration(1)),
  answerTimeout: withDefault(5 * MINUTE, duration(1)),
  maxRounds: withDefault(50, integer(1)),
  maxSessions: withDefault(1000, integer()),
  sessionIdleTimeout: withDefault(30 * MINUTE, duration()),
  maxContinuations: withDefault(200, integer()),
  maxStreams: withDefault(10_000, integer()),
  cacheTtl: withDefault(0, integer(0)),
  cacheScope: optional(oneOf('public', 'private')),
  autoInit: withDefault(false, flag),
  sessions: withDefault(true, flag),
  pageSize: withDefault(500, integer(1)),
  coerceArguments: withDefault(true, flag),
  unknownArguments: withDefault('reject', oneOf('reject', 'strip')),
  maxBodyBytes: withDefault(8 * MIB, integer(1)),
  maxBodyValues: withDefault(250_000, integer(1)),
  maxMemoryBytes: withDefault(Math.floor(getHeapStatistics().heap_size_limit / 4), integer()),
  maxStreamAge: withDefault(30 * MINUTE, duration()),
  maxResultBytes: withDefault(32 * MIB, integer(1)),
  maxBufferedBytes: withDefault(8 * MIB, integer(1)),
  shutdownTimeout: withDefault(5000, duration(0)),
  auth: optional((value) => readAll(AUTH_READERS, value)),
  principal: optional(callback<NonNullable<McpModuleOptions['principal']>>()),
  filter: optional(callback<NonNullable<McpModuleOptions['filter']>>()),
  routes: optional(callback<NonNullable<McpModuleOptions['routes']>>()),
  store: optional(satisfying<McpStore>('an McpStore', (store) => typeof store.open === 'function')),
  tasks: optional(
    satisfying<McpTaskRunner>('an McpTaskRunner', (runner) => typeof runner.open === 'function'),
  ),
  taskTtl: withDefault(60 * MINUTE, duration(1)),
  taskShutdownTimeout: withDefault(25_000, duration(0)),
  maxTasks: withDefault(10_000, integer()),
} satisfies Record<keyof McpModuleOptions, Reader<unknown>>;

export type AuthSettings = Read<typeof AUTH_READERS>;

/** The options, checked and with their defaults. */
export type Settings = Read<typeof READERS> & {
  readonly serverId: string;
  readonly extras: McpModuleExtras;
};

export function resolveSettings(options: McpModuleOptions | undefined, extras: McpModuleExtras): Settings {
  const problems = new ProblemList();
  const settings = problems.attempt('', () =>
    readAll(READERS, {
      ...options,
      taskShutdownTimeout: options?.taskShutdownTimeout ?? options?.shutdownTimeout,
    }),
  );
  const { serverId = DEFAULT_SERVER_ID, include = [], path } = extras;
  if (!/^[\w.-]+$/.test(serverId)) problems.add('serverId: must be letters, digits, "_", "-" or "."');
  if (include.some((module) => typeof module !== 'function')) {
    problems.add('include: must be module classes; an undefined entry usually means a circular import');
  }
  if (
    typeof path === 'string' &&
    path.split('/').some((segment) => /[:*?{}()]/.test(segment) && !/^:\w+$/.test(segment))
  )
    problems.add('path: must be plain segments and variables, as in t/:tenant/mcp');
  if ((settings?.store?.isShared || settings?.tasks?.isShared) && !settings.requestStateSecret) {
    problems.add(
      'requestStateSecret: is required with a shared store or task runner, and must be the same on every instance',
    );
  }
  if (settings?.tasks?.isShared && !settings.tasks.context)
    problems.add('tasks: a shared runner needs a context');
  problems.report('The McpModule options are not valid');
  return { ...settings!, serverId, extras };
}

import { getHeapStatistics } from 'node:v8';
import { PROTOCOL_VERSIONS, type ProtocolVersion } from '../protocol/revisions.js';
import type { Icon } from '../protocol/wire-types.js';
import type { McpStore } from '../store/store.contract.js';
import type { McpTaskRunner } from '../store/task-runner.contract.js';
import { ProblemList } from '../utils/definition-errors.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import type { McpAuthOptions } from './auth-options.js';
import type { McpModuleExtras, McpModuleOptions } from './module-options.js';
import {
  callback,
  duration,
  flag,
  integer,
  listOf,
  nonEmpty,
  oneOf,
  optional,
  origin,
  type Read,
  readAll,
  type Reader,
  satisfying,
  scope,
  secrets,
  text,
  webUrl,
  withDefault,
} from './option-readers.js';

const MINUTE = 60_000;
const MIB = 1024 * 1024;
export const DEFAULT_SERVER_ID = 'default';

const AUTH_READERS = {
  resource: webUrl,
  authorizationServers: nonEmpty(listOf(webUrl)),
  verifier: satisfying<McpAuthOptions['verifier']>(
    'a function or an object with verify()',
    (value) => typeof value === 'function' || typeof value?.verify === 'function',
  ),
  requiredScopes: withDefault([] as string[], listOf(scope)),
  credentials: optional(callback<NonNullable<McpAuthOptions['credentials']>>()),
  optional: withDefault(false, flag),
  scopePrefix: withDefault('', scope),
  impliedScopes: optional(
    (value) =>
      new Map(
        Object.entries(satisfying<JsonObject>('an object', isJsonObject)(value)).map(([name, implied]) => [
          name,
          listOf(scope)(implied),
        ]),
      ),
  ),
};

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
  requestStateSecret: optional(secrets),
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
  scopesOf: optional(callback<NonNullable<McpModuleOptions['scopesOf']>>()),
  hideUnauthorized: withDefault(false, flag),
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

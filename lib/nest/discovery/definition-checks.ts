import type { Definition } from '../../core/definition.js';
import type { Declaration } from '../../decorators/metadata.js';
import type { DefinitionOptions } from '../../options/definition-options.js';
import {
  callback,
  duration,
  flag,
  integer,
  listOf,
  oneOf,
  optional,
  satisfying,
  scope,
  text,
} from '../../options/option-readers.js';
import type { Settings } from '../../options/settings.js';
import { CLIENT_FEATURES } from '../../protocol/client-features.js';
import { LIMITS } from '../../protocol/limits.js';
import type { InputSchema } from '../../schema/input-schema.js';
import { checkOptionNames, DefinitionError, type ProblemList } from '../../utils/definition-errors.js';
import { isJsonObject, type JsonObject, quote } from '../../utils/json.js';
import { logger } from '../../utils/logging.js';

const LEGAL_TOOL_NAME = /^[\w.-]{1,128}$/;
/** What the model APIs behind most hosts accept. */
export const PORTABLE_TOOL_NAME: RegExp = /^[\w-]{1,64}$/;

export const PORTABLE_ARGUMENT_NAME: RegExp = /^[\w.-]{1,64}$/;

const READERS = {
  public: optional(flag),
  tags: optional(listOf(text)),
  omit: optional(listOf(text)),
  fixed: optional(satisfying('an object', isJsonObject)),
  result: optional(callback()),
  maxResultLength: optional(integer(20)),
  scopes: optional(listOf(scope)),
  requires: optional(listOf(oneOf(...Object.keys(CLIENT_FEATURES)))),
  timeout: optional(duration(1)),
  mrtrMode: optional(oneOf('replay', 'continuation')),
  cacheTtl: optional(integer(0)),
  cacheScope: optional(oneOf('public', 'private')),
};

const COMMON = 'name title description icons meta scopes public requires timeout mrtrMode inputSchema';
const READABLE = `${COMMON} mimeType annotations cacheTtl cacheScope`;
export const OPTION_NAMES: Readonly<Record<Declaration['kind'], string[]>> = {
  tool: `${COMMON} annotations outputSchema task tags omit fixed args result maxResultLength`.split(' '),
  prompt: COMMON.split(' '),
  resource: `${READABLE} uri size`.split(' '),
  resourceTemplate: `${READABLE} uriTemplate`.split(' '),
  method: 'scopes public requires timeout inputSchema nameParam isFollowUp'.split(' '),
  completion: ['argument', 'prompt', 'uriTemplate'],
};

/** The options in their checked form. */
export function checkOptions<Options extends DefinitionOptions>(
  kind: Declaration['kind'],
  options: Options,
  settings: Settings,
  problems: ProblemList,
): Options {
  problems.attempt('', () => checkOptionNames(options, OPTION_NAMES[kind]));
  const checked = Object.entries(READERS).map(([name, read]) => [
    name,
    problems.attempt(name, () => read((options as JsonObject)[name])),
  ]);
  if (options.scopes?.length && !settings.auth && !settings.scopesOf)
    problems.add('scopes need the auth option of McpModule, or scopesOf, or no caller could have them');
  if (options.public && options.scopes?.length)
    problems.add('public and scopes contradict each other; remove one');
  return { ...options, ...Object.fromEntries(checked) };
}

export function checkToolName(name: string): void {
  if (!LEGAL_TOOL_NAME.test(name)) {
    throw new DefinitionError(
      `${JSON.stringify(name)} is not a legal tool name; give a name of 1 to 128 letters, digits, "_", "-" and "."`,
    );
  }
  if (!PORTABLE_TOOL_NAME.test(name)) {
    logger.warn(
      `Model APIs refuse a tool name with a dot or of more than 64 characters, so many hosts will fail on "${name}"`,
    );
  }
}

export function checkArgumentNames(tool: string, { properties }: InputSchema): void {
  const refused = Object.keys(properties).filter((name) => !PORTABLE_ARGUMENT_NAME.test(name));
  if (refused.length > 0)
    logger.warn(
      `Model APIs take only letters, digits, "_", "-" and "." in an argument's name, so many hosts will fail on ${refused.map(quote).join(', ')} of "${tool}"`,
    );
}

export function checkUri(uri: unknown): void {
  if (typeof uri !== 'string' || !/^[a-z][a-z\d+.-]*:\S*$/i.test(uri) || uri.length > LIMITS.uriLength) {
    throw new DefinitionError(
      `${JSON.stringify(uri)} is not a URI; it needs a scheme and no spaces, as in shop://catalog`,
    );
  }
  if (/[{}]/.test(uri)) throw new DefinitionError(`${uri} has variables; use @ResourceTemplate`);
}

export function warnOfLeftOut(routes: readonly [route: string, reason: string][]): void {
  const width = Math.max(...routes.map(([route]) => route.length));
  if (routes.length > 0)
    logger.warn(
      [
        'These routes are not tools:',
        ...routes.map(([route, reason]) => `${route.padEnd(width)}  ${reason}`),
      ].join('\n  '),
    );
}

export function warnOfUndescribed(tools: readonly Definition[]): void {
  const names = tools.filter(({ info }) => !info.description).map(({ name }) => name);
  const listed =
    names.length > 10 ? `${names.slice(0, 10).join(', ')} and ${names.length - 10} more` : names.join(', ');
  if (listed)
    logger.warn(
      `A model chooses a tool by its description, and these have none: ${listed}. Give one in @Tool(), in @ApiOperation() or, with the plugin, as JSDoc.`,
    );
}

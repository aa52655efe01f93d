import type { DefinitionOptions, ReadableOptions } from '../../decorators/definition-options.js';
import { duration, integer, listOf, oneOf, optional, scope } from '../../options/option-readers.js';
import type { Settings } from '../../options/settings.js';
import { CLIENT_FEATURES } from '../../protocol/client-features.js';
import { LIMITS } from '../../protocol/limits.js';
import { DefinitionError, type ProblemList } from '../../utils/definition-errors.js';
import { logger } from '../../utils/logging.js';

const LEGAL_TOOL_NAME = /^[\w.-]{1,128}$/;
/** What the model APIs behind most hosts accept. */
const PORTABLE_TOOL_NAME = /^[\w-]{1,64}$/;

const READERS = {
  scopes: optional(listOf(scope)),
  requires: optional(listOf(oneOf(...Object.keys(CLIENT_FEATURES)))),
  timeout: optional(duration(1)),
  mrtrMode: optional(oneOf('replay', 'continuation')),
  cacheTtl: optional(integer(0)),
  cacheScope: optional(oneOf('public', 'private')),
};

/** The options in their checked form. */
export function checkOptions<Options extends DefinitionOptions>(
  options: Options,
  settings: Settings,
  problems: ProblemList,
): Options {
  const checked = Object.entries(READERS).map(([name, read]) => [
    name,
    problems.attempt(name, () => read((options as ReadableOptions)[name as keyof typeof READERS])),
  ]);
  if (options.scopes?.length && !settings.auth)
    problems.add('scopes need the auth option of McpModule, or no caller could have them');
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

export function checkUri(uri: unknown): void {
  if (typeof uri !== 'string' || !/^[a-z][a-z\d+.-]*:\S*$/i.test(uri) || uri.length > LIMITS.uriLength) {
    throw new DefinitionError(
      `${JSON.stringify(uri)} is not a URI; it needs a scheme and no spaces, as in shop://catalog`,
    );
  }
  if (/[{}]/.test(uri)) throw new DefinitionError(`${uri} has variables; use @ResourceTemplate`);
}

import type { Extension, Extensions } from '../core/extensions.js';
import type { Settings } from '../options/settings.js';
import { McpErrorCode } from '../protocol/exceptions.js';
import { ProtocolError } from '../protocol/protocol-errors.js';
import type { ProtocolEra, Revision } from '../protocol/revisions.js';
import type { Implementation } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';

export function serverInfoOf(
  { serverName, serverVersion, title, description, icons, websiteUrl }: Settings,
  revision: Revision,
): Implementation {
  return {
    name: serverName,
    version: serverVersion,
    ...(revision.titles && { title }),
    ...(revision.icons && { description, icons, websiteUrl }),
  };
}

export function unsupportedVersion(
  requested: string,
  { protocolVersions: supported }: Settings,
): ProtocolError {
  const message = `Unsupported protocol version for this request. The server supports ${supported.join(', ')}; those before 2026-07-28 start with initialize`;
  return new ProtocolError(McpErrorCode.UnsupportedProtocolVersion, message, 'malformed', {
    supported,
    requested: requested.slice(0, 100),
  });
}

/** Declared whether or not the server has any today, since `McpRegistry` may add some. */
const OWN_CAPABILITIES: JsonObject = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

const isOfEra = ({ options }: Extension, era: ProtocolEra): boolean => (options.era ?? era) === era;

export function capabilitiesOf({ all }: Extensions, era: ProtocolEra): JsonObject {
  const declared = all.filter((extension) => extension.options.id && isOfEra(extension, era));
  if (declared.length === 0) return OWN_CAPABILITIES;
  return {
    ...OWN_CAPABILITIES,
    extensions: Object.fromEntries(declared.map(({ options }) => [options.id, options.capability ?? {}])),
  };
}

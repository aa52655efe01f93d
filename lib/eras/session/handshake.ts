import { readClientInfo, stringParam } from '../../core/client-request.js';
import type { Settings } from '../../options/settings.js';
import { LIMITS } from '../../protocol/limits.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import { type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import type { McpSessionRecord } from '../../store/store.contract.js';
import { randomId } from '../../utils/digest.js';
import { isJsonObject, type JsonObject, membersOf } from '../../utils/json.js';
import { SERVER_CAPABILITIES, serverInfoOf, unsupportedVersion } from '../server-identity.js';

export function sessionVersionsOf({ protocolVersions }: Settings): ProtocolVersion[] {
  return protocolVersions.filter((version) => revisionOf(version).era === 'session');
}

/** The session that an `initialize` asks for: in the client's version if it is served, else in the newest. */
export function negotiate(params: JsonObject, principal: string, settings: Settings): McpSessionRecord {
  const requested = stringParam(params, 'protocolVersion');
  const offered = sessionVersionsOf(settings);
  const protocolVersion = offered.find((version) => version === requested) ?? offered[0];
  if (!protocolVersion) throw unsupportedVersion(requested, settings);
  const capabilities = isJsonObject(params.capabilities) ? params.capabilities : {};
  const session = {
    id: randomId(),
    principal,
    protocolVersion,
    clientInfo: readClientInfo(params.clientInfo),
    capabilities,
    logLevel: undefined,
  };
  if (JSON.stringify(session).length > LIMITS.handshakeBytes) {
    throw invalidParams(
      `clientInfo and capabilities are past the limit of ${LIMITS.handshakeBytes} bytes`,
      400,
    );
  }
  return session;
}

export function welcome({ protocolVersion }: McpSessionRecord, settings: Settings): string {
  const serverInfo = serverInfoOf(settings, revisionOf(protocolVersion));
  return membersOf({
    protocolVersion,
    capabilities: SERVER_CAPABILITIES,
    serverInfo,
    instructions: settings.instructions,
  });
}

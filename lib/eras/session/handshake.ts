import type { Exchange } from '../../context/exchange.js';
import type { Access } from '../../core/access.js';
import { type ClientRequest, readClientInfo, stringParam } from '../../core/client-request.js';
import type { Method } from '../../core/dispatcher.js';
import type { Extensions } from '../../core/extensions.js';
import type { Settings } from '../../options/settings.js';
import { LIMITS } from '../../protocol/limits.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import { type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import type { McpSessionRecord } from '../../store/store.contract.js';
import { digest, randomId } from '../../utils/digest.js';
import { canonicalJson, isJsonObject } from '../../utils/json.js';
import { after, isThenable } from '../../utils/maybe-promise.js';
import { capabilitiesOf, serverInfoOf, unsupportedVersion } from '../server-identity.js';
import type { Sessions } from './sessions.js';

export function sessionVersionsOf({ protocolVersions }: Settings): ProtocolVersion[] {
  return protocolVersions.filter((version) => revisionOf(version).era === 'session');
}

/** Ends the id of a session, so that one begun at a path with variables works at no other. */
export const pathMarkOf = ({ pathParams }: Exchange): string =>
  pathParams ? `.${digest(canonicalJson(pathParams)).slice(0, 22)}` : '';

/** The session that an `initialize` asks for: in the client's version if it is served, else in the newest. */
function negotiate(
  { params, exchange }: ClientRequest,
  principal: string,
  settings: Settings,
): McpSessionRecord {
  const requested = stringParam(params, 'protocolVersion');
  const offered = sessionVersionsOf(settings);
  const protocolVersion = offered.find((version) => version === requested) ?? offered[0];
  if (!protocolVersion) throw unsupportedVersion(requested, settings);
  const capabilities = isJsonObject(params.capabilities) ? params.capabilities : {};
  const session = {
    id: randomId() + pathMarkOf(exchange),
    principal,
    protocolVersion,
    clientInfo: readClientInfo(params.clientInfo),
    capabilities,
    logLevel: undefined,
  };
  if (JSON.stringify(session).length > LIMITS.handshakeBytes) {
    throw invalidParams(
      `clientInfo and capabilities are past the limit of ${LIMITS.handshakeBytes} bytes`,
      'malformed',
    );
  }
  return session;
}

export function initializeMethod(
  settings: Settings,
  sessions: Sessions,
  access: Access,
  extensions: Extensions,
): Method {
  return (request) => {
    const { exchange } = request;
    const isKept = settings.sessions || !!exchange.link;
    const session = negotiate(request, isKept ? request.server.principalOf(exchange) : '', settings);
    const { protocolVersion } = session;
    request.revision = revisionOf(protocolVersion);
    const welcome = (instructions: string | undefined): McpResult => {
      if (isKept) request.sessionId = session.id;
      const serverInfo = serverInfoOf(settings, request.revision);
      return {
        protocolVersion,
        capabilities: capabilitiesOf(extensions, 'session'),
        serverInfo,
        instructions,
      };
    };
    const instructions = access.instructionsFor(exchange);
    const started = isKept ? sessions.start(session, request) : undefined;
    return isThenable(instructions)
      ? Promise.all([instructions, started]).then(([text]) => welcome(text))
      : after(started, () => welcome(instructions));
  };
}

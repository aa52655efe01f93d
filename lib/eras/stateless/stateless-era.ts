import type { Exchange } from '../../context/exchange.js';
import type { Access } from '../../core/access.js';
import { type AskingStrategy, ClientRequest, metaOf, readClientInfo } from '../../core/client-request.js';
import type { Codec, Method } from '../../core/dispatcher.js';
import type { Extensions } from '../../core/extensions.js';
import { ACCEPTED, type Reply } from '../../core/reply.js';
import type { Settings } from '../../options/settings.js';
import { describedResultEncoder } from '../../protocol/encoding.js';
import { CallCancelledException, McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type { IncomingNotification, IncomingRequest, IncomingResponse } from '../../protocol/messages.js';
import { invalidParams, invalidRequest, methodNotFound } from '../../protocol/protocol-errors.js';
import { META, type ProtocolVersion, revisionOf } from '../../protocol/revisions.js';
import {
  CACHE,
  type Cacheable,
  LOG_LEVELS,
  type McpLogLevel,
  type McpResult,
} from '../../protocol/wire-types.js';
import { isJsonObject } from '../../utils/json.js';
import type { MethodTable } from '../method-table.js';
import { capabilitiesOf, serverInfoOf, unsupportedVersion } from '../server-identity.js';
import { checkStandardHeaders, requireHeader } from './mirrored-headers.js';

const ASKING_METHODS = new Set(['tools/call', 'prompts/get', 'resources/read']);
const REVISION = revisionOf('2026-07-28');

/** 2026-07-28: every request describes its client, and every result its kind. */
export class StatelessEra implements Codec {
  private readonly encodeResult: (id: string, result: McpResult) => string;

  constructor(
    private readonly settings: Settings,
    readonly methods: MethodTable,
    private readonly access: Access,
    private readonly asking: AskingStrategy,
  ) {
    this.encodeResult = describedResultEncoder(serverInfoOf(settings, REVISION));
  }

  decode(message: IncomingRequest, exchange: Exchange): ClientRequest {
    const meta = metaOf(message.params);
    const capabilities = meta[META.clientCapabilities];
    const description = {
      revision: REVISION,
      info: readClientInfo(meta[META.clientInfo]),
      capabilities: isJsonObject(capabilities) ? capabilities : {},
      logLevel: (meta[META.logLevel] ?? undefined) as McpLogLevel | undefined,
    };
    const request = new ClientRequest(message, exchange, description, this.access, this.asking);
    exchange.channel.onClose(() =>
      request.cancel(new CallCancelledException('The client cancelled the call')),
    );
    return request;
  }

  open(request: ClientRequest): Method {
    const { method, params, meta, logLevel, exchange } = request;
    this.checkVersion(meta[META.protocolVersion], exchange);
    if (!isJsonObject(meta[META.clientCapabilities]))
      throw invalidParams(`_meta must have the object "${META.clientCapabilities}"`, 'malformed');
    if (logLevel !== undefined && !LOG_LEVELS.includes(logLevel))
      throw invalidParams(`"${META.logLevel}" must be one of ${LOG_LEVELS.join(', ')}`, 'malformed');
    const added = this.methods.ofExtension(method)?.options;
    if (exchange.headers) checkStandardHeaders(exchange.headers, method, params, added?.nameParam);
    request.isFollowUp = added
      ? !!added.isFollowUp
      : params.requestState != null && ASKING_METHODS.has(method);
    const serve = this.methods.get(method);
    if (!serve) throw methodNotFound(method, 'not-found');
    return serve;
  }

  translateError(_request: ClientRequest, error: unknown): never {
    const isRetired =
      error instanceof McpException &&
      (error.code === McpErrorCode.ResourceNotFound || error.code === McpErrorCode.UrlElicitationRequired);
    throw isRetired ? new McpException(McpErrorCode.InvalidParams, error.message, error.data) : error;
  }

  encode({ id }: ClientRequest, result: McpResult): Reply {
    return { outcome: 'answered', body: this.encodeResult(id, result) };
  }

  /** Takes a notification. */
  accept({ type }: IncomingNotification | IncomingResponse, { headers }: Exchange): Reply {
    if (type === 'response')
      throw invalidRequest('A stateless client sends no responses: answers go in inputResponses');
    const header = headers?.['mcp-protocol-version'];
    if (header && !this.settings.protocolVersions.includes(header as ProtocolVersion))
      throw unsupportedVersion(String(header), this.settings);
    return ACCEPTED;
  }

  private checkVersion(version: unknown, { headers }: Exchange): void {
    const header = headers?.['mcp-protocol-version'];
    if (typeof version === 'string' && headers) requireHeader('MCP-Protocol-Version', header, version);
    const requested = typeof version === 'string' ? version : header;
    const isServed =
      requested === REVISION.version && this.settings.protocolVersions.includes(REVISION.version);
    if (isServed && typeof version === 'string') return;
    if (isServed || requested === undefined)
      throw invalidParams(`_meta must have the string "${META.protocolVersion}"`, 'malformed');
    throw unsupportedVersion(String(requested), this.settings);
  }
}

export function discoverMethod(
  { protocolVersions, instructions, cacheTtl }: Settings,
  access: Access,
  extensions: Extensions,
): Method {
  return async ({ exchange }): Promise<Cacheable> => ({
    supportedVersions: protocolVersions,
    capabilities: capabilitiesOf(extensions, 'stateless'),
    instructions: await access.instructionsFor(exchange),
    [CACHE]: { ttl: cacheTtl, scope: access.cacheScopeFor(exchange, typeof instructions === 'function') },
  });
}

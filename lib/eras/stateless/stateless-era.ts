import type { Call } from '../../context/call.js';
import type { Access } from '../../core/access.js';
import {
  ACCEPTED,
  type ClientRequest,
  type Delivery,
  type Era,
  metaOf,
  pristineArguments,
  readClientInfo,
  type Reply,
} from '../../core/client-request.js';
import type { Definition, ToolDefinition } from '../../core/definition.js';
import type { Method } from '../../core/methods/methods.js';
import { errorReply } from '../../core/reply.js';
import type { TaskMethods } from '../../extensions/tasks/task.methods.js';
import type { Settings } from '../../options/settings.js';
import { CLIENT_FEATURES, TASKS_EXTENSION } from '../../protocol/client-features.js';
import { CallCancelledException, McpErrorCode, McpException } from '../../protocol/exceptions.js';
import { type Incoming, type IncomingRequest, joinMembers, resultMessage } from '../../protocol/messages.js';
import { invalidParams, invalidRequest, methodNotFound } from '../../protocol/protocol-errors.js';
import {
  META,
  type ProtocolVersion,
  type Revision,
  revisionOf,
  REVISIONS,
} from '../../protocol/revisions.js';
import { LOG_LEVELS, type McpLogLevel, type MethodResult } from '../../protocol/wire-types.js';
import { canonicalJson, isJsonObject, type JsonObject, membersOf } from '../../utils/json.js';
import { type MaybePromise, settle } from '../../utils/maybe-promise.js';
import { SERVER_CAPABILITIES, serverInfoOf, unsupportedVersion } from '../server-identity.js';
import { checkParamHeaders, checkStandardHeaders, requireHeader } from './mirrored-headers.js';
import type { Round, RoundTrips, Work } from './stateless-asking.js';

const CAPABILITIES = { ...SERVER_CAPABILITIES, extensions: { [TASKS_EXTENSION]: {} } };

const ASKING_METHODS = new Set(['tools/call', 'prompts/get', 'resources/read']);

function withoutRetiredCode(error: unknown): unknown {
  const isRetired =
    error instanceof McpException &&
    (error.code === McpErrorCode.ResourceNotFound || error.code === McpErrorCode.UrlElicitationRequired);
  return isRetired ? new McpException(McpErrorCode.InvalidParams, error.message, error.data) : error;
}

/** 2026-07-28: every request describes its client, and every result its kind. */
export class StatelessEra implements Era {
  readonly methods: ReadonlyMap<string, Method>;
  private readonly serverInfo: string;

  constructor(
    private readonly settings: Settings,
    methods: [string, Method][],
    private readonly access: Access,
    private readonly roundTrips: RoundTrips,
    private readonly tasks: TaskMethods,
  ) {
    this.methods = new Map([...methods, ['server/discover', (request) => this.discover(request)]]);
    this.serverInfo = membersOf({ [META.serverInfo]: serverInfoOf(settings, revisionOf('2026-07-28')) });
  }

  handle(message: Incoming, delivery: Delivery): MaybePromise<Reply> {
    const header = delivery.headers?.['mcp-protocol-version'];
    if (message.type === 'notification') {
      if (header && !this.settings.protocolVersions.includes(header as ProtocolVersion))
        throw unsupportedVersion(String(header), this.settings);
      return ACCEPTED;
    }
    if (message.type !== 'request')
      throw invalidRequest('A stateless client sends no responses: answers go in inputResponses');
    const request = this.translate(message, delivery);
    const serve = this.methods.get(message.method);
    if (!serve) throw methodNotFound(message.method, 404);
    return settle(
      () => serve(request),
      (result): Reply => ({ status: 200, body: resultMessage(message.id, this.complete(result)) }),
      (error) => errorReply(message.id, withoutRetiredCode(error)),
    );
  }

  checkArguments({ exchange }: ClientRequest, tool: ToolDefinition, args: JsonObject): void {
    if (exchange.headers) checkParamHeaders(exchange.headers, tool.headerParams, args);
  }

  track({ exchange }: ClientRequest, call: Call): undefined {
    exchange.channel.onClose(() => call.abort(new CallCancelledException('The client cancelled the call')));
  }

  execute(
    request: ClientRequest,
    call: Call,
    definition: Definition,
    work: Work,
  ): MaybePromise<MethodResult> {
    const { serverId, serverName, mrtrMode } = this.settings;
    const { options, isRepeatable } = definition;
    const { method, params, exchange } = request;
    const binding = (): string =>
      canonicalJson([
        serverId,
        serverName,
        method,
        call.kind === 'resource' ? params.uri : params.name,
        pristineArguments(request),
        this.access.principalOf(exchange),
      ]);
    return this.roundTrips.execute(
      call,
      {
        params,
        mode: options.mrtrMode ?? mrtrMode,
        isRepeatable,
        binding,
        task: this.taskFor(request, definition),
      },
      work,
    );
  }

  private taskFor(request: ClientRequest, definition: Definition): Round['task'] {
    if (definition.kind !== 'tool' || !definition.task || !CLIENT_FEATURES.tasks.isMet(request))
      return undefined;
    return {
      isManual: definition.task.isManual,
      create: (memory) => this.tasks.create(request, definition.key, memory),
    };
  }

  private translate({ id, method, params }: IncomingRequest, exchange: Delivery): ClientRequest {
    const meta = metaOf(params);
    const revision = this.revisionFor(meta[META.protocolVersion], exchange);
    const capabilities = meta[META.clientCapabilities];
    if (!isJsonObject(capabilities))
      throw invalidParams(`_meta must have the object "${META.clientCapabilities}"`, 400);
    const logLevel = (meta[META.logLevel] ?? undefined) as McpLogLevel | undefined;
    if (logLevel !== undefined && !LOG_LEVELS.includes(logLevel))
      throw invalidParams(`"${META.logLevel}" must be one of ${LOG_LEVELS.join(', ')}`, 400);
    if (exchange.headers) checkStandardHeaders(exchange.headers, method, params);
    return {
      era: this,
      id,
      method,
      params,
      exchange,
      revision,
      info: readClientInfo(meta[META.clientInfo]),
      capabilities,
      isFollowUp: params.requestState != null && ASKING_METHODS.has(method),
      sessionId: undefined,
      logLevel,
      meta,
    };
  }

  private revisionFor(version: unknown, { headers }: Delivery): Revision {
    const header = headers?.['mcp-protocol-version'];
    if (typeof version === 'string' && headers) requireHeader('MCP-Protocol-Version', header, version);
    const requested = typeof version === 'string' ? version : header;
    const revision = REVISIONS.get(requested);
    const isServed =
      revision?.era === 'stateless' && this.settings.protocolVersions.includes(revision.version);
    if (isServed && typeof version === 'string') return revision;
    if (isServed || requested === undefined)
      throw invalidParams(`_meta must have the string "${META.protocolVersion}"`, 400);
    throw unsupportedVersion(String(requested), this.settings);
  }

  private discover({ exchange }: ClientRequest): MethodResult {
    const { protocolVersions: supportedVersions, instructions, cacheTtl } = this.settings;
    return {
      members: membersOf({ supportedVersions, capabilities: CAPABILITIES, instructions }),
      cache: { ttl: cacheTtl, scope: this.access.cacheScopeFor(exchange, false) },
    };
  }

  private complete({ type, members, cache, meta, metaMembers = '' }: MethodResult): string {
    const hints = cache ? `,"ttlMs":${cache.ttl},"cacheScope":"${cache.scope}"` : '';
    const own = meta ? membersOf({ ...meta, [META.serverInfo]: undefined }) : metaMembers;
    return `${joinMembers(`"resultType":"${type ?? 'complete'}"`, members)}${hints},"_meta":{${joinMembers(own, this.serverInfo)}}`;
  }
}

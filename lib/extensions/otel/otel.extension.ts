import {
  type Attributes,
  context,
  type Histogram,
  type Meter,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type Tracer,
} from '@opentelemetry/api';
import { type Delivery, metaOf, type Reply } from '../../core/client-request.js';
import type { IncomingRequest, WireError } from '../../protocol/messages.js';
import { META, REVISIONS } from '../../protocol/revisions.js';
import type { McpServer } from '../../server/mcp-server.js';
import { digest } from '../../utils/digest.js';
import type { JsonObject } from '../../utils/json.js';
import type { MaybePromise } from '../../utils/maybe-promise.js';

/** The options of `McpOtelModule`. Both put what users send and get into your traces. */
export interface McpOtelOptions {
  /** Records a tool's arguments and a resource's URI. Default: false. */
  recordArguments?: boolean;
  /** Records a tool's result and an error's message. Default: false. */
  recordResults?: boolean;
}

export const SERVER_ID = 'mcp.server.id';
const SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
const MAY_HAVE_FAILED = /"isError":true|"error":\{"code":/;
const NAMED_KINDS = new Map<string, 'tool' | 'prompt'>([
  ['tools/call', 'tool'],
  ['prompts/get', 'prompt'],
]);

const textsOf = (meta: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(meta).filter(([, value]) => typeof value === 'string'));

/** A span and a duration for each request, by OpenTelemetry's conventions for MCP. */
export class RequestTelemetry {
  private readonly duration: Histogram;

  constructor(
    private readonly server: McpServer,
    private readonly tracer: Tracer,
    meter: Meter,
    private readonly options: McpOtelOptions,
  ) {
    this.duration = meter.createHistogram('mcp.server.operation.duration', {
      description: 'The time from an MCP request to its reply',
      unit: 's',
      advice: { explicitBucketBoundaries: SECONDS },
    });
  }

  async observe(
    request: IncomingRequest,
    delivery: Delivery,
    serve: () => MaybePromise<Reply>,
  ): Promise<Reply> {
    const startedAt = performance.now();
    const { name, attributes } = this.describe(request, delivery);
    const transportSpan = trace.getActiveSpan();
    const parent = propagation.extract(context.active(), textsOf(metaOf(request.params)));
    const links =
      transportSpan && trace.getSpan(parent) !== transportSpan
        ? [{ context: transportSpan.spanContext() }]
        : [];
    const span = this.tracer.startSpan(
      name,
      { kind: SpanKind.SERVER, attributes: { ...attributes, ...this.particulars(request, delivery) }, links },
      parent,
    );
    const reply = await context.with(trace.setSpan(parent, span), serve);
    const outcome = this.conclude(span, request, reply);
    span.setAttributes(outcome).end();
    this.duration.record((performance.now() - startedAt) / 1000, { ...attributes, ...outcome });
    return reply;
  }

  /** Only values that the server knows, so that no client can multiply the time series. */
  private describe(
    { method: asked, params }: IncomingRequest,
    { headers, link }: Delivery,
  ): { name: string; attributes: Attributes } {
    const { server } = this;
    const method = server.serves(asked) ? asked : '_OTHER';
    const kind = NAMED_KINDS.get(method);
    const target =
      kind && typeof params.name === 'string' ? server.catalog.get(kind, params.name)?.info.name : undefined;
    const version = REVISIONS.get(
      metaOf(params)[META.protocolVersion] ??
        headers?.['mcp-protocol-version'] ??
        link?.session?.protocolVersion,
    )?.version;
    return {
      name: target ? `${method} ${target}` : method,
      attributes: {
        [SERVER_ID]: server.settings.serverId,
        'mcp.method.name': method,
        'network.transport': link ? 'pipe' : 'tcp',
        ...(!link && { 'network.protocol.name': 'http' }),
        ...(version && { 'mcp.protocol.version': version }),
        ...(target && { [`gen_ai.${kind}.name`]: target }),
        ...(kind === 'tool' && { 'gen_ai.operation.name': 'execute_tool' }),
      },
    };
  }

  private particulars({ id, method, params }: IncomingRequest, { headers, link }: Delivery): Attributes {
    const sessionId = link?.session?.id ?? headers?.['mcp-session-id'];
    const { recordArguments } = this.options;
    return {
      'jsonrpc.request.id': id.startsWith('"') ? (JSON.parse(id) as string) : id,
      // The id itself would let whoever reads traces use an anonymous caller's session.
      'mcp.session.id': sessionId && digest(String(sessionId)),
      'mcp.resource.uri': recordArguments && typeof params.uri === 'string' ? params.uri : undefined,
      'gen_ai.tool.call.arguments':
        recordArguments && method === 'tools/call' ? JSON.stringify(params.arguments) : undefined,
    };
  }

  private conclude(span: Span, { method }: IncomingRequest, { body = '' }: Reply): Attributes {
    const { recordResults } = this.options;
    if (!body || !(recordResults || MAY_HAVE_FAILED.test(body))) return {};
    const { result, error } = JSON.parse(body) as { result?: JsonObject; error?: WireError };
    if (recordResults && method === 'tools/call' && result?.content)
      span.setAttribute(
        'gen_ai.tool.call.result',
        JSON.stringify(result.structuredContent ?? result.content),
      );
    if (!error && result?.isError !== true) return {};
    span.setStatus({ code: SpanStatusCode.ERROR, message: recordResults ? error?.message : undefined });
    return error
      ? { 'error.type': String(error.code), 'rpc.response.status_code': String(error.code) }
      : { 'error.type': 'tool_error' };
  }
}

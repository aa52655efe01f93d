import { hash } from 'node:crypto';
import { Inject, Optional } from '@nestjs/common';
import {
  type Attributes,
  type Context,
  context,
  type Histogram,
  metrics,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { McpConnection } from '../../context/mcp-connection.js';
import type { McpCall, McpHooks, McpIncomingRequest, McpServerHandle } from '../../core/extension-api.js';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import type { McpDefinition } from '../../options/module-options.js';
import { CallCancelledException, McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import { observeServer, SERVER_ID } from './server-metrics.js';
import { SessionDurations } from './session-durations.js';

/** The options of `McpOtelModule`. Both put what users send and get into your traces. */
export interface McpOtelOptions {
  /** Records a tool's arguments and a resource's URI. Default: false. */
  recordArguments?: boolean;
  /** Records a tool's result and an error's message. Default: false. */
  recordResults?: boolean;
}

export const OTEL_OPTIONS: unique symbol = Symbol('McpOtelOptions');

const SCOPE = 'nest-mcp-server';
const SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
/** The conventions do not count what a client gets wrong as an error of the server. */
const CLIENT_MISTAKES: readonly number[] = [
  McpErrorCode.ParseError,
  McpErrorCode.InvalidRequest,
  McpErrorCode.MethodNotFound,
  McpErrorCode.InvalidParams,
  McpErrorCode.ResourceNotFound,
];
const NAMED_KINDS = new Map<string, 'tool' | 'prompt'>([
  ['tools/call', 'tool'],
  ['prompts/get', 'prompt'],
]);

/** A span and a duration for each request, by OpenTelemetry's conventions for MCP, and gauges of what each server holds. */
@McpExtension()
export class OtelExtension implements McpHooks {
  private readonly servers = new Map<string, McpServerHandle>();
  private readonly removals: (() => void)[] = [];
  private duration: Histogram | undefined = undefined;
  private sessions: SessionDurations | undefined = undefined;

  constructor(@Optional() @Inject(OTEL_OPTIONS) private readonly options: McpOtelOptions = {}) {}

  onStart(server: McpServerHandle): void {
    const meter = metrics.getMeter(SCOPE);
    this.servers.set(server.id, server);
    this.duration ??= meter.createHistogram('mcp.server.operation.duration', {
      description: 'The time from an MCP request to its reply',
      unit: 's',
      advice: { explicitBucketBoundaries: SECONDS },
    });
    this.sessions ??= new SessionDurations(
      meter.createHistogram('mcp.server.session.duration', {
        description: 'The time from the start of an MCP session to its end',
        unit: 's',
        advice: { explicitBucketBoundaries: SECONDS },
      }),
    );
    this.removals.push(observeServer(meter, server));
  }

  onStop(): void {
    for (const remove of this.removals.splice(0)) remove();
    this.sessions?.endAll();
  }

  onDisconnect(sessionId: string): void {
    this.sessions?.end(sessionId);
  }

  hooksInto({ options }: McpDefinition): boolean {
    return !!options.task;
  }

  /** A task runs after its request's span has ended. */
  onCall({ isStored, name, connection }: McpCall, next: () => Promise<McpResult>): Promise<McpResult> {
    if (!isStored) return next();
    const attributes = {
      [SERVER_ID]: connection.serverId,
      'gen_ai.tool.name': name,
      'gen_ai.operation.name': 'execute_tool',
    };
    return trace
      .getTracer(SCOPE)
      .startActiveSpan(`execute_tool ${name}`, { attributes }, parentOf(connection), async (span) => {
        try {
          const result = await next();
          span.setAttributes(this.describeResult(span, 'tools/call', result));
          return result;
        } catch (error) {
          span.setAttributes(this.describeError(span, error));
          throw error;
        } finally {
          span.end();
        }
      });
  }

  async onRequest(request: McpIncomingRequest, next: () => Promise<McpResult>): Promise<McpResult> {
    const startedAt = performance.now();
    const { name, attributes } = this.describe(request);
    const transportSpan = trace.getActiveSpan();
    const parent = parentOf(request.connection);
    const links =
      transportSpan && trace.getSpan(parent) !== transportSpan
        ? [{ context: transportSpan.spanContext() }]
        : [];
    const span = trace
      .getTracer(SCOPE)
      .startSpan(
        name,
        { kind: SpanKind.SERVER, attributes: { ...attributes, ...this.particulars(request) }, links },
        parent,
      );
    let outcome: Attributes = {};
    try {
      const result = await context.with(trace.setSpan(parent, span), next);
      outcome = this.describeResult(span, request.method, result);
      return result;
    } catch (error) {
      outcome = this.describeError(span, error);
      throw error;
    } finally {
      const { protocolVersion, sessionId } = request.connection;
      outcome['mcp.protocol.version'] = protocolVersion;
      if (sessionId && request.method === 'initialize')
        this.sessions?.start(sessionId, {
          [SERVER_ID]: attributes[SERVER_ID],
          'network.transport': attributes['network.transport'],
          'mcp.protocol.version': protocolVersion,
        });
      else if (sessionId) this.sessions?.touch(sessionId);
      // The id itself would let whoever reads traces use an anonymous caller's session.
      span
        .setAttributes({ ...outcome, 'mcp.session.id': sessionId && hash('sha256', sessionId, 'base64url') })
        .end();
      this.duration?.record((performance.now() - startedAt) / 1000, { ...attributes, ...outcome });
    }
  }

  /** Only values that the server knows, so that no client can multiply the time series. */
  private describe({ method: asked, params, connection }: McpIncomingRequest): {
    name: string;
    attributes: Attributes;
  } {
    const server = this.servers.get(connection.serverId);
    const method = server?.serves(asked) ? asked : '_OTHER';
    const kind = NAMED_KINDS.get(method);
    const target =
      kind && typeof params.name === 'string' ? server!.getDefinition(kind, params.name)?.name : undefined;
    return {
      name: target ? `${method} ${target}` : method,
      attributes: {
        [SERVER_ID]: connection.serverId,
        'mcp.method.name': method,
        'network.transport': connection.isHttp ? 'tcp' : 'pipe',
        ...(connection.isHttp && { 'network.protocol.name': 'http' }),
        ...(target && { [`gen_ai.${kind}.name`]: target }),
        ...(kind === 'tool' && { 'gen_ai.operation.name': 'execute_tool' }),
      },
    };
  }

  private particulars({ id, method, params, connection }: McpIncomingRequest): Attributes {
    const { ip, socket } = connection.request as { ip?: string; socket?: { remoteAddress?: string } };
    const { recordArguments } = this.options;
    return {
      'jsonrpc.request.id': id,
      'client.address': ip ?? socket?.remoteAddress,
      'mcp.resource.uri': recordArguments && typeof params.uri === 'string' ? params.uri : undefined,
      'gen_ai.tool.call.arguments':
        recordArguments && method === 'tools/call' ? JSON.stringify(params.arguments) : undefined,
    };
  }

  private describeResult(span: Span, method: string, result: McpResult): Attributes {
    if (this.options.recordResults && method === 'tools/call' && result.content)
      span.setAttribute(
        'gen_ai.tool.call.result',
        JSON.stringify(result.structuredContent ?? result.content),
      );
    if (result.isError !== true) return {};
    span.setStatus({ code: SpanStatusCode.ERROR });
    return { 'error.type': 'tool_error' };
  }

  private describeError(span: Span, error: unknown): Attributes {
    if (error instanceof CallCancelledException) return {};
    const known = error instanceof McpException ? error : undefined;
    const code = String(known?.code ?? McpErrorCode.InternalError);
    if (known && CLIENT_MISTAKES.includes(known.code)) return { 'rpc.response.status_code': code };
    span.setStatus({
      code: SpanStatusCode.ERROR,
      message: this.options.recordResults ? known?.message : undefined,
    });
    return { 'error.type': code, 'rpc.response.status_code': code };
  }
}

/** The trace that the client's `_meta` continues, or else the active one. */
function parentOf({ meta }: McpConnection): Context {
  const carrier = Object.entries(meta).filter(([, value]) => typeof value === 'string');
  return propagation.extract(context.active(), Object.fromEntries(carrier));
}

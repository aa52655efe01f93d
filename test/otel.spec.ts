import { afterAll, beforeEach, expect, it } from '@jest/globals';
import { Injectable } from '@nestjs/common';
import { context, metrics, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { TracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace';
import { Tool } from 'nest-mcp-server';
import { McpOtelModule } from 'nest-mcp-server/otel';
import { TaskTools } from './apps/workload/task-tools.js';
import { WorkloadTools } from './apps/workload/tools.js';
import { startApp } from './support/app.js';
import { ERAS } from './support/clients.js';
import { taskClient } from './support/task-client.js';
import { onWire, session, stateless } from './support/wire.js';

const spans = new InMemorySpanExporter();
const measures = new InMemoryMetricExporter(AggregationTemporality.DELTA);
const meters = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: measures })] });
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
propagation.setGlobalPropagator(new W3CTraceContextPropagator());
trace.setGlobalTracerProvider(
  new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter: spans })] }),
);
metrics.setGlobalMeterProvider(meters);

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

@Injectable()
class Traced {
  @Tool() async query() {
    await Promise.resolve();
    trace.getTracer('app').startSpan('SELECT').end();
    return { error: { code: 1 }, isError: true };
  }
}

const start = (module: any = McpOtelModule) =>
  startApp({ imports: [module], providers: [WorkloadTools, Traced] });
const span = (name) => spans.getFinishedSpans().find((found) => found.name === name)!;
async function collect() {
  measures.reset();
  await meters.forceFlush();
  const all = measures
    .getMetrics()
    .flatMap(({ scopeMetrics }) => scopeMetrics.flatMap((scope) => scope.metrics));
  return Object.fromEntries(all.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints as any[]]));
}

beforeEach(async () => void (spans.reset(), await collect()));
afterAll(() => meters.shutdown());

it.each(ERAS)("continues the trace of a %s client, and is the parent of the method's spans", async (era) => {
  const client = await onWire(era, (await start()).url);
  await client.call('query', {}, { _meta: { traceparent: `00-${TRACE}-${PARENT}-01` } }, { id: 'r-1' });
  const call = span('tools/call query');
  expect(call).toMatchObject({
    kind: SpanKind.SERVER,
    parentSpanContext: { traceId: TRACE, spanId: PARENT },
    status: { code: SpanStatusCode.UNSET },
  });
  expect(call.attributes).toMatchObject({
    'mcp.method.name': 'tools/call',
    'gen_ai.tool.name': 'query',
    'gen_ai.operation.name': 'execute_tool',
    'jsonrpc.request.id': 'r-1',
    'mcp.protocol.version': era === 'session' ? '2025-11-25' : '2026-07-28',
  });
  expect(span('SELECT').parentSpanContext!.spanId).toBe(call.spanContext().spanId);
});

it('records nothing that a user sent or got, unless asked to', async () => {
  const recorded = async (module?) => {
    spans.reset();
    const client = await session((await start(module)).url);
    await client.call('echo', { text: 'private' }, { _meta: { traceparent: { not: 'text' } } });
    await client.call('private');
    await client.request('resources/read', { uri: 'item://private' });
    const text = JSON.stringify(
      spans.getFinishedSpans().map(({ name, attributes, status }) => [name, attributes, status]),
    );
    expect(text).not.toContain(client.sessionId);
    return text.match(/private/g)?.length ?? 0;
  };
  expect(await recorded()).toBe(0);
  expect(await recorded(McpOtelModule.forRoot({ recordArguments: true, recordResults: true }))).toBe(3);
});

it('times each request, with its kind of failure and no name that a client made up', async () => {
  const { url } = await start();
  const client = stateless(url);
  for (const name of ['echo', 'echo', 'fail', 'made-up']) await client.call(name, { text: 't' });
  await client.request('made/up');
  const points = (await collect())['mcp.server.operation.duration'];
  expect(
    points.map(({ attributes: has, value }) => [
      has['mcp.method.name'],
      has['gen_ai.tool.name'],
      has['error.type'],
      value.count,
    ]),
  ).toEqual([
    ['tools/call', 'echo', undefined, 2],
    ['tools/call', 'fail', 'tool_error', 1],
    ['tools/call', undefined, undefined, 1],
    ['_OTHER', undefined, undefined, 1],
  ]);
  expect(span('_OTHER')).toMatchObject({
    status: { code: SpanStatusCode.UNSET },
    attributes: { 'rpc.response.status_code': '-32601', 'client.address': '127.0.0.1' },
  });
  expect(span('tools/call fail').status.code).toBe(SpanStatusCode.ERROR);
});

it('gives each request of a batch its span', async () => {
  const client = await session((await start()).url, { version: '2025-03-26' });
  await client.post(['ping', 'tools/list'].map((method, id) => ({ jsonrpc: '2.0', id, method })));
  expect(
    spans
      .getFinishedSpans()
      .map(({ name }) => name)
      .toSorted(),
  ).toEqual(['initialize', 'ping', 'tools/list']);
});

it('counts sessions, streams and continuations', async () => {
  const { url } = await start();
  const clients = await Promise.all([1, 2, 3].map(() => session(url)));
  const streams = await Promise.all(clients.slice(1).map((client) => client.listen()));
  await stateless(url).call('askSuspended', { text: 't' });
  const gauges = await collect();
  expect(
    ['session', 'stream', 'continuation'].map((name) => gauges[`mcp.server.${name}.count`][0].value),
  ).toEqual([3, streams.length, 1]);
});

it('reports the memory budget, tasks, and what each cap has refused', async () => {
  const { url } = await startApp({
    mcp: { maxTasks: 2, maxMemoryBytes: 10_000_000 },
    imports: [McpOtelModule],
    providers: [TaskTools],
  });
  for (let count = 0; count < 3; count++) await taskClient(url).call('largeTask', { length: 1 });
  const found = await collect();
  const valueOf = (name) => found[`mcp.server.${name}`][0].value;
  expect(['task.count', 'task.queue.size', 'memory.limit'].map(valueOf)).toEqual([2, 0, 10_000_000]);
  expect(valueOf('memory.usage')).toBeGreaterThan(0);
  const refusals = found['mcp.server.cap.refusals'].filter(({ value }) => value);
  expect(refusals.map(({ attributes, value }) => [attributes['mcp.cap.name'], value])).toEqual([
    ['maxTasks', 1],
  ]);
});

it("times a session when it ends, and gives a task a span in its caller's trace", async () => {
  const { url } = await startApp({ imports: [McpOtelModule], providers: [TaskTools] });
  await (await session(url)).end();
  expect((await collect())['mcp.server.session.duration'][0].value.count).toBe(1);
  await taskClient(url).finish('largeTask', { length: 1 });
  expect(span('execute_tool largeTask').parentSpanContext!.spanId).toBe(
    span('tools/call largeTask').spanContext().spanId,
  );
});

import {
  type DynamicModule,
  Inject,
  Module,
  type OnModuleDestroy,
  type OnModuleInit,
  Optional,
} from '@nestjs/common';
import { type Meter, metrics, type ObservableCallback, trace } from '@opentelemetry/api';
import { McpServers } from '../../mcp-core.module.js';
import type { McpServer } from '../../server/mcp-server.js';
import { type McpOtelOptions, RequestTelemetry, SERVER_ID } from './otel.extension.js';

const SCOPE = 'nest-mcp-server';
const OPTIONS = Symbol('McpOtelOptions');
const GAUGES = [
  {
    name: 'session',
    description: 'Sessions in the store',
    count: (server: McpServer) => server.store.countSessions(),
  },
  {
    name: 'stream',
    description: 'Open notification streams in this process',
    count: (server: McpServer) => server.subscriptions.size,
  },
  {
    name: 'continuation',
    description: 'Calls that are suspended in this process',
    count: (server: McpServer) => server.continuations.size,
  },
];

/** Reports every MCP server of the app to OpenTelemetry. Start the SDK before the app. */
@Module({})
export class McpOtelModule implements OnModuleInit, OnModuleDestroy {
  private removals: (() => void)[] = [];

  /** @internal */
  constructor(
    @Inject(McpServers) private readonly servers: McpServers,
    @Optional() @Inject(OPTIONS) private readonly options: McpOtelOptions = {},
  ) {}

  /** Needed only to give options. */
  static forRoot(options: McpOtelOptions = {}): DynamicModule {
    return { module: McpOtelModule, providers: [{ provide: OPTIONS, useValue: options }] };
  }

  /** @internal */
  onModuleInit(): void {
    const meter = metrics.getMeter(SCOPE);
    for (const server of this.servers) {
      const telemetry = new RequestTelemetry(server, trace.getTracer(SCOPE), meter, this.options);
      server.observe = (request, delivery, serve) => telemetry.observe(request, delivery, serve);
    }
    this.removals = GAUGES.map((gauge) => this.addGauge(meter, gauge));
  }

  /** @internal */
  onModuleDestroy(): void {
    for (const remove of this.removals) remove();
  }

  private addGauge(meter: Meter, { name, description, count }: (typeof GAUGES)[number]): () => void {
    const gauge = meter.createObservableGauge(`mcp.server.${name}.count`, { description, unit: `{${name}}` });
    const read: ObservableCallback = async (result) => {
      // A store that is down leaves a gap in its own gauge only.
      await Promise.allSettled(
        [...this.servers].map(async (server) =>
          result.observe(await count(server), { [SERVER_ID]: server.settings.serverId }),
        ),
      );
    };
    gauge.addCallback(read);
    return () => gauge.removeCallback(read);
  }
}

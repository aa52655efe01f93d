import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Module, UseGuards } from '@nestjs/common';
import {
  Cancellation,
  McpConnection,
  McpLog,
  McpModule,
  Roots,
  Sampling,
  serveStdio,
  Tool,
  ToolArg,
} from 'nest-mcp-server';
import { WorkloadTools } from '../workload/tools.js';

@Injectable()
class Noisy {
  cancelled = 0;

  constructor(private readonly log: McpLog) {
    console.log('printed during the boot');
    setInterval(() => {}, 1000);
  }

  onApplicationShutdown() {
    console.log('shutdown hook');
  }

  @Tool() async everything(sampling: Sampling, roots: Roots, { era }: McpConnection) {
    process.stdout.write('printed in a call\n');
    this.log.error('logged');
    return [
      era,
      (await sampling.createMessage({ prompt: 'Hi', maxTokens: 1 })).text,
      (await roots.list()).length,
    ];
  }

  @Tool() async wait(@ToolArg('ms') ms: number, { signal }: Cancellation) {
    await sleep(ms, undefined, { signal }).catch(() => this.cancelled++);
    return this.cancelled;
  }

  @Tool()
  @UseGuards({ canActivate: (context) => !!context.switchToHttp().getRequest().headers.authorization })
  guarded() {}
}

@Module({
  imports: [McpModule.forRoot({ maxBodyBytes: 200_000, shutdownTimeout: 50 })],
  providers: [WorkloadTools, Noisy],
})
class StdioModule {}

await serveStdio(StdioModule);

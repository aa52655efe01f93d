import { monitorEventLoopDelay } from 'node:perf_hooks';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule, McpRegistry } from 'nest-mcp-server';
import { knowUsers } from '../../support/users.js';
import { sharedState } from '../shared-state.js';
import { Gauges, TaskTools } from './task-tools.js';
import { WorkloadTools } from './tools.js';

@Module({
  imports: [McpModule.forRoot({ ...sharedState(), ...JSON.parse(process.env.MCP_OPTIONS ?? '{}') })],
  providers: [WorkloadTools, TaskTools, Gauges],
})
class WorkloadModule {}

const app = await NestFactory.create(WorkloadModule, { logger: ['error'] });
const registry = app.get(McpRegistry);
for (let index = 0; index < Number(process.env.EXTRA_TOOLS ?? 0); index++)
  registry.addTool({ name: `extra_${index}` }, () => index);
if (process.env.KNOW_USERS) {
  knowUsers(app);
  const delay = monitorEventLoopDelay();
  delay.enable();
  registry.addTool({ name: 'longestPause' }, () => [delay.max / 1e6, delay.reset()][0]);
}
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);

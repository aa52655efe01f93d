import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule, McpRegistry } from 'nest-mcp-server';
import { sharedState } from '../shared-state.js';
import { WorkloadTools } from './tools.js';

@Module({
  imports: [McpModule.forRoot({ ...sharedState(), ...JSON.parse(process.env.MCP_OPTIONS ?? '{}') })],
  providers: [WorkloadTools],
})
class WorkloadModule {}

const app = await NestFactory.create(WorkloadModule, { logger: ['error'] });
for (let index = 0; index < Number(process.env.EXTRA_TOOLS ?? 0); index++)
  app.get(McpRegistry).addTool({ name: `extra_${index}` }, () => index);
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);

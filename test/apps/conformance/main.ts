// The server that the official conformance suite expects, written with the public API only.
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule } from 'nest-mcp-server';
import { McpSkillsModule } from 'nest-mcp-server/skills';
import { sharedState } from '../shared-state.js';
import { Asking } from './asking.js';
import { Basics } from './basics.js';
import { TaskTools } from './tasks.js';

@Module({
  imports: [
    McpModule.forRoot({
      serverName: 'conformance',
      serverVersion: '1.0.0',
      mrtrMode: 'replay',
      requestStateSecret: process.env.MCP_REQUEST_STATE_SECRET,
      ...sharedState(),
    }),
    McpSkillsModule.forRoot({ directory: 'sample/skills' }),
  ],
  providers: [Basics, Asking, TaskTools],
})
class ConformanceModule {}

const app = await NestFactory.create(ConformanceModule, { logger: ['error'] });
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`${await app.getUrl()}/mcp`);

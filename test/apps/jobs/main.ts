// Tasks that count, in Redis, each time that they start and each time that their first step runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Redis } from 'ioredis';
import { McpInteractions, McpModule, Tool, ToolArg } from 'nest-mcp-server';
import { sharedState } from '../shared-state.js';

const redis = new Redis(process.env.REDIS_URL!);

@Injectable()
class Jobs {
  @Tool({ name: 'charge', task: 'required' })
  @Tool({ name: 'sync', task: 'required', annotations: { idempotentHint: true } })
  async run(@ToolArg('n') n: number, interactions: McpInteractions) {
    await redis.hincrby('starts', `${n}`, 1);
    await interactions.once('step', () => redis.hincrby('steps', `${n}`, 1));
    await redis.hset('stored', `${n}`, 1);
    await sleep(100);
    return n;
  }
}

@Module({ imports: [McpModule.forRoot(sharedState())], providers: [Jobs] })
class JobsModule {}

if (process.env.ROLE === 'worker')
  await NestFactory.createApplicationContext(JobsModule, { logger: ['error'] });
else {
  const app = await NestFactory.create(JobsModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  console.log(`${await app.getUrl()}/mcp`);
}

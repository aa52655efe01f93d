import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule } from 'nest-mcp-server';
import { McpCliModule, McpCommandFactory } from 'nest-mcp-server/cli';
import { CommandsModule } from './commands.js';

const choice = JSON.parse(process.env.CHOICE ?? 'null');

if (process.env.PORT) {
  @Module({
    imports: [McpModule.forRoot(), choice ? McpCliModule.register(choice) : McpCliModule, CommandsModule],
  })
  class ServerModule {}
  const app = await NestFactory.create(ServerModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  console.log(`${await app.getUrl()}/mcp`);
} else {
  await McpCommandFactory.run(CommandsModule, { mcp: { exclude: ['db_drop'] } });
}

import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { McpModule } from 'nest-mcp-server';
import { Places, Weather } from './weather.js';

@Module({ imports: [McpModule.forRoot()], providers: [Weather], controllers: [Places] })
export class AppModule {}

async function bootstrap() {
  if (process.env.METADATA) await McpModule.loadPluginMetadata((await import(process.env.METADATA)).default);
  const app = await NestFactory.create(AppModule, { logger: ['error'] });
  await app.listen(0, '127.0.0.1');
  console.log(`${await app.getUrl()}/mcp`);
}
void bootstrap();

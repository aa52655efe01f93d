import { Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { Redis } from 'ioredis';
import { McpModule, type McpModuleOptions } from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { RedisMcpStore } from 'nest-mcp-server/redis';
import { McpSkillsModule } from 'nest-mcp-server/skills';
import { BookingModule } from './booking/booking.module.js';
import { PickerModule } from './picker/picker.module.js';

/** With Redis, any number of instances serve the same clients. */
function sharedState(url: string | undefined): McpModuleOptions {
  if (!url) return {};
  const redis = new Redis(url, { lazyConnect: true });
  return {
    store: new RedisMcpStore(redis, { prefix: 'car-booking' }),
    tasks: new BullMqTaskRunner({ connection: redis, context: 'user', prefix: 'car-booking' }),
  };
}

@Module({
  imports: [
    ConfigModule.forRoot(),
    McpModule.forRootAsync({
      imports: [ConfigModule],
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({
        ...sharedState(config.get<string>('REDIS_URL')),
        serverName: 'car-booking',
        serverVersion: '1.0.0',
        instructions: 'Search for a free car, then book it. The user confirms the price.',
        requestStateSecret: config.get<string>('MCP_REQUEST_STATE_SECRET'),
      }),
    }),
    McpSkillsModule.forRoot({ directory: new URL('../../sample/skills', import.meta.url) }),
    BookingModule,
    PickerModule,
  ],
})
export class AppModule {}

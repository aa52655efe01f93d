import { Module } from '@nestjs/common';
import { ConfigModule, ConfigService } from '@nestjs/config';
import { McpModule } from 'nest-mcp-server';
import { BookingModule } from './booking/booking.module.js';

@Module({
  imports: [
    ConfigModule.forRoot(),
    McpModule.forRootAsync({
      imports: [ConfigModule],
      inject: [ConfigService],
      useFactory: (config: ConfigService) => ({
        serverName: 'car-booking',
        serverVersion: '1.0.0',
        instructions: 'Search for a free car, then book it. The user confirms the price.',
        requestStateSecret: config.get<string>('MCP_REQUEST_STATE_SECRET'),
      }),
    }),
    BookingModule,
  ],
})
export class AppModule {}

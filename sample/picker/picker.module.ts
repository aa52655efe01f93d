import { Module } from '@nestjs/common';
import { McpAppsModule } from 'nest-mcp-server/apps';
import { BookingModule } from '../booking/booking.module.js';
import { PickerTools } from './picker.tools.js';

@Module({ imports: [McpAppsModule, BookingModule], providers: [PickerTools] })
export class PickerModule {}

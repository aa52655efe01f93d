import { Module } from '@nestjs/common';
import { BookingPrompts } from './booking.prompts.js';
import { BookingTools } from './booking.tools.js';
import { CarsController } from './cars.controller.js';
import { FleetResources } from './fleet.resources.js';
import { Fleet } from './fleet.service.js';
import { ReportTools } from './report.tools.js';

@Module({
  controllers: [CarsController],
  providers: [Fleet, BookingTools, BookingPrompts, FleetResources, ReportTools],
  exports: [Fleet],
})
export class BookingModule {}

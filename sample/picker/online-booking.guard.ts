import { type CanActivate, type ExecutionContext, ForbiddenException, Injectable } from '@nestjs/common';
import { McpExecutionContext } from 'nest-mcp-server';
import { CarClass } from '../booking/booking.dto.js';
import { Fleet } from '../booking/fleet.service.js';

@Injectable()
export class OnlineBookingGuard implements CanActivate {
  constructor(private readonly fleet: Fleet) {}

  canActivate(context: ExecutionContext): boolean {
    const carId = McpExecutionContext.from(context)?.getArguments().carId;
    if (this.fleet.find(String(carId))?.carClass === CarClass.Van)
      throw new ForbiddenException('Vans are booked at the desk.');
    return true;
  }
}

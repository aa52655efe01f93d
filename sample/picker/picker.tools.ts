import { Injectable, UseGuards } from '@nestjs/common';
import { Tool, ToolArgs, WrapBusinessError } from 'nest-mcp-server';
import { AppOnly, McpView } from 'nest-mcp-server/apps';
import { BookingDto, DriverDto, SearchDto } from '../booking/booking.dto.js';
import { type Car, CarUnavailableError, Fleet } from '../booking/fleet.service.js';
import { OnlineBookingGuard } from './online-booking.guard.js';
import { IsString } from 'class-validator';

export class PickDto extends DriverDto {
  @IsString()
  carId!: string;
}

@Injectable()
@WrapBusinessError({ only: [CarUnavailableError] })
export class PickerTools {
  constructor(private readonly fleet: Fleet) {}

  /** Show the free cars, so that the user can pick and book one. */
  @Tool({ annotations: { readOnlyHint: true } })
  @McpView({
    file: new URL('../../views/index.html', import.meta.url),
    devUrl: process.env.VIEW_DEV_URL,
    prefersBorder: true,
  })
  showCars(@ToolArgs() query: SearchDto): { city: string; cars: Car[] } {
    return { city: query.city, cars: this.fleet.search(query) };
  }

  /** Book the car that the user has picked, for one day. */
  @Tool()
  @AppOnly()
  @UseGuards(OnlineBookingGuard)
  bookPickedCar(@ToolArgs() { carId, driverName }: PickDto): BookingDto {
    return this.fleet.book(carId, 1, driverName);
  }
}

import { Controller, Get, NotFoundException, Param } from '@nestjs/common';
import { Tool } from 'nest-mcp-server';
import { type Car, Fleet } from './fleet.service.js';

/** An ordinary REST controller. `@Tool()` lets a model call the same routes. */
@Controller('cars')
export class CarsController {
  constructor(private readonly fleet: Fleet) {}

  /** List the cities that have cars. */
  @Tool({ annotations: { readOnlyHint: true } })
  @Get('cities')
  listCities(): string[] {
    return [...new Set(this.fleet.cars.map((car) => car.city))];
  }

  /** Get one car, and whether it is free. */
  @Tool({ annotations: { readOnlyHint: true } })
  @Get(':carId')
  getCar(@Param('carId') carId: string): Car & { isFree: boolean } {
    const car = this.fleet.find(carId);
    if (!car) throw new NotFoundException(`There is no car ${carId}`);
    return { ...car, isFree: this.fleet.isFree(carId) };
  }
}

import { Controller, Get, NotFoundException, Param } from '@nestjs/common';
import { Tools } from 'nest-mcp-server';
import { type Car, Fleet } from './fleet.service.js';

/** An ordinary REST controller. `@Tools()` lets a model call the same routes. */
@Tools()
@Controller('cars')
export class CarsController {
  constructor(private readonly fleet: Fleet) {}

  /** List the cities that have cars. */

  @Get('cities')
  cities(): string[] {
    return [...new Set(this.fleet.cars.map((car) => car.city))];
  }

  /** Get one car, and whether it is free. */

  @Get(':carId')
  get(@Param('carId') carId: string): Car & { isFree: boolean } {
    const car = this.fleet.find(carId);
    if (!car) throw new NotFoundException(`There is no car ${carId}`);
    return { ...car, isFree: this.fleet.isFree(carId) };
  }
}

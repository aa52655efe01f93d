import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { type BookingDto, CarClass, type SearchDto } from './booking.dto.js';

export interface Car {
  id: string;
  model: string;
  city: string;
  carClass: CarClass;
  seats: number;
  pricePerDay: number;
}

export class CarUnavailableError extends Error {}

/** Stands in for a database. */
@Injectable()
export class Fleet {
  readonly cars: readonly Car[] = [
    { id: 'lis-1', model: 'Fiat 500', city: 'Lisbon', carClass: CarClass.Compact, seats: 4, pricePerDay: 32 },
    {
      id: 'lis-2',
      model: 'Skoda Octavia',
      city: 'Lisbon',
      carClass: CarClass.Estate,
      seats: 5,
      pricePerDay: 55,
    },
    { id: 'lis-3', model: 'Ford Tourneo', city: 'Lisbon', carClass: CarClass.Van, seats: 9, pricePerDay: 96 },
    { id: 'osl-1', model: 'VW ID. Buzz', city: 'Oslo', carClass: CarClass.Van, seats: 7, pricePerDay: 110 },
    { id: 'par-1', model: 'Renault 5', city: 'Paris', carClass: CarClass.Compact, seats: 5, pricePerDay: 41 },
  ];
  private readonly bookings = new Map<string, BookingDto>();

  search({ city, carClass, seats }: SearchDto): Car[] {
    return this.cars
      .filter((car) => car.city.toLowerCase() === city.toLowerCase() && this.isFree(car.id))
      .filter((car) => car.seats >= seats && (!carClass || car.carClass === carClass));
  }

  find(carId: string): Car | undefined {
    return this.cars.find((car) => car.id === carId);
  }

  isFree(carId: string): boolean {
    return !this.bookings.has(carId);
  }

  quote(carId: string, days: number): number {
    const car = this.find(carId);
    if (!car || !this.isFree(carId)) throw new CarUnavailableError(`Car ${carId} is not available`);
    return car.pricePerDay * days;
  }

  book(carId: string, days: number, driverName: string): BookingDto {
    const booking = { id: randomUUID(), carId, driverName, price: this.quote(carId, days) };
    this.bookings.set(carId, booking);
    return booking;
  }
}

import { Injectable } from '@nestjs/common';
import { Complete, Prompt } from 'nest-mcp-server';
import { Fleet } from './fleet.service.js';

@Injectable()
export class BookingPrompts {
  constructor(private readonly fleet: Fleet) {}

  /** Plan a trip by car. */
  @Prompt()
  planTrip(city: string, travellers: number = 2): string {
    return `Find a car in ${city} for ${travellers} travellers, and suggest a day trip from there.`;
  }

  @Complete({ prompt: 'planTrip', argument: 'city' })
  cities(typed: string): string[] {
    const cities = new Set(this.fleet.cars.map((car) => car.city));
    return [...cities].filter((city) => city.toLowerCase().startsWith(typed.toLowerCase()));
  }
}

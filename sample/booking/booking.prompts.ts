import { Injectable } from '@nestjs/common';
import { Complete, Prompt, PromptArg } from 'nest-mcp-server';
import { Fleet } from './fleet.service.js';

@Injectable()
export class BookingPrompts {
  constructor(private readonly fleet: Fleet) {}

  @Prompt({ description: 'Plan a trip by car' })
  planTrip(
    @PromptArg('city') city: string,
    @PromptArg('travellers', { type: 'integer', default: 2 }) travellers: number,
  ): string {
    return `Find a car in ${city} for ${travellers} travellers, and suggest a day trip from there.`;
  }

  @Complete({ prompt: 'planTrip', argument: 'city' })
  cities(typed: string): string[] {
    const cities = new Set(this.fleet.cars.map((car) => car.city));
    return [...cities].filter((city) => city.toLowerCase().startsWith(typed.toLowerCase()));
  }
}

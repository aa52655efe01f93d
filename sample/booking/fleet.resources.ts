import { Injectable } from '@nestjs/common';
import { Resource, ResourceTemplate } from 'nest-mcp-server';
import { type Car, Fleet } from './fleet.service.js';

@Injectable()
export class FleetResources {
  constructor(private readonly fleet: Fleet) {}

  @Resource({
    uri: 'fleet://terms',
    description: 'Rental terms',
    mimeType: 'text/markdown',
    cacheScope: 'public',
  })
  terms(): string {
    return '# Terms\n\nDrivers must be 21 or older. Return the car with a full tank.';
  }

  /** One car, and whether it is free. */
  @ResourceTemplate({ uriTemplate: 'fleet://cars/{id}' })
  car(id: string): (Car & { isFree: boolean }) | undefined {
    const car = this.fleet.find(id);
    return car && { ...car, isFree: this.fleet.isFree(id) };
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Cancellation, Progress, Tool } from 'nest-mcp-server';
import { Fleet } from './fleet.service.js';

/** Stands in for a slow query. */
const TIME_PER_CAR = 250;

export interface FleetReport {
  booked: string[];
  free: string[];
}

@Injectable()
export class ReportTools {
  constructor(private readonly fleet: Fleet) {}

  /** Check every car of the fleet. It takes a while. */
  @Tool({ task: 'optional', annotations: { readOnlyHint: true } })
  async fleetReport(progress: Progress, { signal }: Cancellation): Promise<FleetReport> {
    const report: FleetReport = { booked: [], free: [] };
    for (const [index, car] of this.fleet.cars.entries()) {
      progress.report(index, this.fleet.cars.length, `Checking ${car.model}`);
      await sleep(TIME_PER_CAR, undefined, { signal });
      report[this.fleet.isFree(car.id) ? 'free' : 'booked'].push(car.id);
    }
    return report;
  }
}

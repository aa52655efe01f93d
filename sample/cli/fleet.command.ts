import { Command, CommandRunner, Option, SubCommand } from 'nest-commander';
import { Fleet } from '../booking/fleet.service.js';

@SubCommand({ name: 'quote', arguments: '<carId>', description: 'Price a rental' })
export class QuoteCommand extends CommandRunner {
  constructor(private readonly fleet: Fleet) {
    super();
  }

  async run([carId]: string[], { days }: { days: number }): Promise<void> {
    console.log(`${this.fleet.quote(carId!, days)} EUR`);
  }

  @Option({ flags: '-d, --days <count>', description: 'How many days', defaultValue: 1 })
  parseDays(text: string): number {
    return parseInt(text, 10);
  }
}

@Command({ name: 'fleet', description: 'List the cars', subCommands: [QuoteCommand] })
export class FleetCommand extends CommandRunner {
  constructor(private readonly fleet: Fleet) {
    super();
  }

  async run(): Promise<void> {
    for (const { id, model, city } of this.fleet.cars) console.log(`${id}  ${model}, ${city}`);
  }
}

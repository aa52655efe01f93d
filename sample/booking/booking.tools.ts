import { Injectable } from '@nestjs/common';
import {
  Elicitation,
  McpNotifier,
  Progress,
  Sampling,
  Tool,
  ToolArg,
  ToolArgs,
  ToolCallException,
  WrapBusinessError,
} from 'nest-mcp-server';
import { BookingDto, DriverDto, SearchDto } from './booking.dto.js';
import { type Car, CarUnavailableError, Fleet } from './fleet.service.js';

@Injectable()
@WrapBusinessError({ only: [CarUnavailableError] })
export class BookingTools {
  constructor(
    private readonly fleet: Fleet,
    private readonly notifier: McpNotifier,
  ) {}

  /** Find free cars. */
  @Tool({ annotations: { readOnlyHint: true } })
  searchCars(@ToolArgs() query: SearchDto): Car[] {
    return this.fleet.search(query);
  }

  /**
   * Book a car once the user confirms the price.
   * @param carId From searchCars
   */
  @Tool({ requires: ['elicitation'], mrtrMode: 'replay' })
  async bookCar(
    carId: string,
    @ToolArg('days', { type: 'integer', minimum: 1, default: 1 }) days: number,
    elicitation: Elicitation,
    sampling: Sampling,
    progress: Progress,
  ): Promise<BookingDto> {
    const price = this.fleet.quote(carId, days);
    progress.report(1, 3, 'Priced');
    const answer = await elicitation.form({ message: `Book ${carId} for ${price} EUR?`, schema: DriverDto });
    if (!answer.accepted) throw new ToolCallException('The user declined');
    const { driverName } = answer.content;

    progress.report(2, 3, 'Confirmed');
    const prompt = `In one friendly sentence, tell ${driverName} that car ${carId} is theirs for ${days} days.`;
    const summary = sampling.isSupported()
      ? await sampling.createMessage({ prompt, maxTokens: 100 })
      : undefined;

    // After the last question, so that it happens once however often the method is replayed.
    const booking = this.fleet.book(carId, days, driverName);
    await this.notifier.resourceUpdated(`fleet://cars/${carId}`);
    progress.report(3, 3, 'Booked');
    return { ...booking, summary: summary?.text };
  }
}

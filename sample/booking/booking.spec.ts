import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { Test, type TestingModule } from '@nestjs/testing';
import { McpModule } from 'nest-mcp-server';
import { McpTestClient } from 'nest-mcp-server/testing';
import { BookingModule } from './booking.module.js';

let app: TestingModule;
beforeEach(async () => {
  app = await Test.createTestingModule({ imports: [McpModule.forRoot(), BookingModule] }).compile();
});
afterEach(() => app.close());

describe.each(['stateless', 'session'] as const)('booking, for a %s client', (era) => {
  it('books a car once the user confirms, and tells subscribers', async () => {
    const client = await McpTestClient.connect(app, {
      era,
      elicitation: [{ driverName: 'Ann' }],
      sampling: ['Enjoy!'],
    });
    await client.subscribe('fleet://cars/lis-1');

    const { structuredContent } = await client.callTool('bookCar', { carId: 'lis-1', days: 2 });

    expect(structuredContent).toMatchObject({ driverName: 'Ann', price: 64, summary: 'Enjoy!' });
    expect(client.questions[0]?.params.message).toBe('Book lis-1 for 64 EUR?');
    expect(client.progress.at(-1)).toEqual({ progress: 3, total: 3, message: 'Booked' });
    expect(client.notifications).toMatchObject([{ params: { uri: 'fleet://cars/lis-1' } }]);
    expect((await client.callTool('searchCars', { city: 'Lisbon' })).text).not.toContain('lis-1');
  });

  it('books nothing when the user declines', async () => {
    const client = await McpTestClient.connect(app, { era, elicitation: ['decline'] });
    expect(await client.callTool('bookCar', { carId: 'lis-1' })).toMatchObject({
      isError: true,
      text: 'The user declined',
    });
    expect((await client.readResource('fleet://cars/lis-1')).contents[0]?.text).toContain('"isFree":true');
  });

  it('plans a trip', async () => {
    const client = await McpTestClient.connect(app, { era });
    expect(await client.complete({ prompt: 'planTrip', argument: 'city' }, 'o')).toEqual(['Oslo']);
    expect((await client.getPrompt('planTrip', { city: 'Oslo' })).messages[0]?.content.text).toContain(
      'for 2 travellers',
    );
  });
});

it('publishes what it did before', async () => {
  expect(await (await McpTestClient.connect(app)).contract()).toMatchSnapshot();
});

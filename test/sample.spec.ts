import { describe, expect, it } from '@jest/globals';
import { afterThisTest, SECRET } from './support/app.js';
import { accept, CLIENTS, connect, modelSays } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { stateless } from './support/wire.js';

async function startSample() {
  const sample = await startProcess('dist/sample/main.js', {
    MCP_REQUEST_STATE_SECRET: SECRET,
    REDIS_URL: '',
  });
  afterThisTest(sample.stop);
  return sample;
}

const BOOKING = { carId: 'lis-1', driverName: 'Ann', price: 64, summary: 'Enjoy!' };

describe('the built sample', () => {
  it.each(CLIENTS)('books a car for the %s client', async (kind) => {
    const client = await connect(kind, (await startSample()).url, {
      elicit: () => accept({ driverName: 'Ann' }),
      sample: () => modelSays('Enjoy!'),
    });
    const reports = new Set();
    const { structuredContent } = await client.call(
      'bookCar',
      { carId: 'lis-1', days: 2 },
      { onprogress: ({ message }) => reports.add(message) },
    );
    expect(structuredContent).toMatchObject(BOOKING);
    expect([...reports]).toEqual(expect.arrayContaining(['Priced', 'Confirmed']));
    expect(await client.text('bookCar', { carId: 'lis-1' })).toBe('Car lis-1 is not available');
  });

  it('gives the same car over REST and as a tool', async () => {
    const { url } = await startSample();
    const rest = await fetch(url.replace('/mcp', '/cars/lis-1'));
    expect((await stateless(url).call('cars_get', { carId: 'lis-1' })).text).toBe(await rest.text());
  });

  it('books a car with each round in another process', async () => {
    let retry = {};
    let result;
    for (const answer of [accept({ driverName: 'Ann' }), modelSays('Enjoy!'), undefined]) {
      const sample = await startSample();
      ({ result } = await stateless(sample.url).call('bookCar', { carId: 'lis-1', days: 2 }, retry));
      await sample.stop();
      if (answer)
        retry = {
          requestState: result.requestState,
          inputResponses: { [Object.keys(result.inputRequests)[0]]: answer },
        };
    }
    expect(result.structuredContent).toMatchObject(BOOKING);
  });

  it('exits by itself on SIGTERM, with a stream open', async () => {
    const sample = await startSample();
    const stream = await stateless(sample.url).stream('subscriptions/listen', { notifications: {} });
    await stream.next();
    await sample.stop('SIGTERM');
    expect((await stream.next()).result.resultType).toBe('complete');
  });
});

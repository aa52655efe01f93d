import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { createServer } from 'vite';
import { afterThisTest } from './support/app.js';
import { APPS, showView } from './support/apps-host.js';
import { describeWithChromium, screenshot, useChromium } from './support/chromium.js';
import { connect, ERAS } from './support/clients.js';
import { freePort } from './support/ports.js';
import { startProcess } from './support/processes.js';

describeWithChromium("the sample's car picker", () => {
  const newPage = useChromium();

  async function show(era, env = {}) {
    const sample = await startProcess('dist/sample/main.js', { REDIS_URL: '', ...env });
    afterThisTest(sample.stop);
    const client = await connect(era, sample.url, { extensions: APPS });
    const page = await newPage({ viewport: { width: 800, height: 370 } });
    return { page, client, ...(await showView(page, client, 'showCars', { city: 'Lisbon' })) };
  }

  it.each(ERAS)("books with a click and shows a guard's refusal, for a %s host", async (era) => {
    const { page, frame, client, problems } = await show(era);
    await frame.getByLabel('Driver').fill('Ann');
    await frame.getByRole('button', { name: 'Book the Fiat 500' }).click();
    await frame.getByText('Booked for Ann.').waitFor();
    await frame.getByRole('button', { name: 'Book the Ford Tourneo' }).click();
    await frame.getByText('Vans are booked at the desk.').waitFor();
    await screenshot(page, 'car-picker');
    expect(JSON.parse(await client.text('searchCars', { city: 'Lisbon' })).map(({ id }) => id)).toEqual([
      'lis-2',
      'lis-3',
    ]);
    expect(problems).toEqual([]);
  });

  it('shows an edit from Vite without a restart', async () => {
    const [root, port] = ['.build/edited-view', await freePort()];
    cpSync('sample/picker/view', root, { recursive: true, filter: (path) => !path.endsWith('.json') });
    const vite = await createServer({
      root,
      configFile: false,
      logLevel: 'silent',
      server: { host: '127.0.0.1', port, cors: true },
    });
    afterThisTest(async () => (await vite.close(), rmSync(root, { recursive: true })));
    await vite.listen();
    const { frame, client } = await show('stateless', { VIEW_DEV_URL: `http://127.0.0.1:${port}` });
    await frame.getByText('3 free in Lisbon').waitFor();
    writeFileSync(
      `${root}/index.html`,
      readFileSync(`${root}/index.html`, 'utf8').replace('Driver', 'Who drives?'),
    );
    const again = await showView(await newPage(), client, 'showCars', { city: 'Oslo' });
    await again.frame.getByText('1 free in Oslo').waitFor();
    expect(await again.frame.getByLabel('Who drives?').count()).toBe(1);
  });
});

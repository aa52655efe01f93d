import { expect, it } from '@jest/globals';
import { Controller, Get, Header, SetMetadata } from '@nestjs/common';
import { afterThisTest } from './support/app.js';
import { describeWithChromium, screenshot, useChromium } from './support/chromium.js';
import { freePort } from './support/ports.js';
import { startProcess } from './support/processes.js';
import { CALLBACK, jwt, officialHost, startSignInApp } from './support/sign-in-app.js';
import { startUpstreamApp, UPSTREAMS } from './support/upstreams.js';

@Controller()
class SinglePage {
  @SetMetadata('public', true)
  @Get('app')
  @Header('Content-Type', 'text/html')
  @Header('Content-Security-Policy', '')
  page() {
    return `<script type="module">
      const returnTo = new URLSearchParams(location.hash.split('?')[1]).get('returnTo');
      const headers = { authorization: 'Bearer ${jwt.sign({ sub: 'bob' })}', 'content-type': 'application/json' };
      const reply = await fetch('/api/complete', { method: 'POST', headers, body: JSON.stringify({ returnTo }) });
      location.assign((await reply.json()).url);
    </script>`;
  }
}

describeWithChromium('in a browser', () => {
  const newPage = useChromium();

  function signIn(url, page, logIn = async () => {}) {
    return officialHost(url, async (start) => {
      await page.goto(start.href);
      await logIn();
      const returned = page.waitForRequest((request) => request.url().startsWith(CALLBACK));
      await page.getByRole('button', { name: 'Allow' }).click();
      return new URL((await returned).url());
    }).signIn('stateless');
  }

  it.each([
    ['desktop', 1100, 700],
    ['phone', 360, 680],
  ])("signs in on the sample's login page, on a %s without scripts", async (device, width, height) => {
    const sample = await startProcess('dist/sample/sign-in/main.js', { PORT: await freePort() });
    afterThisTest(sample.stop);
    const page = await newPage({ javaScriptEnabled: false, viewport: { width, height } });
    const client = await signIn(sample.url, page, async () => {
      await page.getByLabel('Name').fill('ann');
      await page.getByLabel('Password').fill('drive');
      await page.getByRole('button').click();
      await page.getByRole('heading', { name: 'Allow Official to use Car booking?' }).waitFor();
      await screenshot(page, `consent-${device}`);
    });
    expect(await client.text('whoAmI')).toBe('{"id":"ann"}');
  });

  it('signs in through a single-page app', async () => {
    const { url } = await startSignInApp({
      controllers: [SinglePage],
      oauth: { login: { url: '/api/app#/login' } },
    });
    expect(await (await signIn(url, await newPage())).text('me')).toBe('bob');
  });

  it.each(UPSTREAMS)('signs in through %s', async (kind) => {
    const { url } = await startUpstreamApp(kind);
    expect(await (await signIn(url, await newPage())).text('me')).toBe('user-of-ann@example.com');
  });
});

import { describe, expect, it } from '@jest/globals';
import { Person } from './support/person.js';
import { startUpstreamApp, UPSTREAMS } from './support/upstreams.js';

describe.each(UPSTREAMS)('signing in through %s', (kind) => {
  it('runs the call as the user whom the app maps that person to', async () => {
    const { register, authorizeUrl, redeem, me } = await startUpstreamApp(kind);
    const { client_id } = await register();
    expect(await me(await redeem(client_id, await new Person().decide(authorizeUrl(client_id))))).toBe(
      'user-of-ann@example.com',
    );
  });

  it('tells a person whom the app refuses', async () => {
    const { register, authorizeUrl } = await startUpstreamApp(kind, () => undefined);
    const { status, html } = await new Person().visit(authorizeUrl((await register()).client_id));
    expect([status, html]).toEqual([403, expect.stringContaining('no access here')]);
  });

  it('gives no consent page to a browser that did not begin the sign-in', async () => {
    const { register, authorizeUrl, visits } = await startUpstreamApp(kind);
    await new Person().visit(authorizeUrl((await register()).client_id));
    const { status, html } = await new Person().visit(visits.find((url) => url.includes('state=')));
    expect([status, html]).toEqual([400, expect.stringContaining('another browser')]);
  });
});

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import { afterThisTest, sleep, until } from './support/app.js';
import { accept, ERAS, modelSays } from './support/clients.js';
import { launch } from './support/stdio.js';
import { initialize, META } from './support/wire.js';

const APP = '.build/test/apps/stdio/main.js';

describe.each(ERAS)('stdio, through the official %s client', (era) => {
  it('serves every framework type, concurrently', async () => {
    const client = await launch(era, [APP], {
      elicit: ({ message }) => accept({ word: message }),
      sample: () => modelSays('Hello'),
      roots: () => ({ roots: [] }),
    });
    expect(await client.text('everything', {}, { _meta: { [`${META}logLevel`]: 'info' } })).toBe(
      `["${era}","Hello",0]`,
    );
    expect(client.notifications[0]).toMatchObject({
      method: 'notifications/message',
      params: { data: 'logged' },
    });
    const names = ['ask', 'askSuspended', 'ask', 'askSuspended'];
    expect(await Promise.all(names.map((name, index) => client.text(name, { text: `${index}` })))).toEqual(
      names.map((_, index) => `${index}: first ${index}, second ${index}`),
    );
    const reports: number[] = [];
    await client.call('slow', { text: 'a' }, { onprogress: ({ progress }) => reports.push(progress) });
    expect(reports[0]).toBe(1);
    expect(await client.text('guarded')).toBe('Forbidden resource');
  });

  it.each([
    ['plain', 'removed root'],
    ['express', 'Forbidden resource'],
    ['fastify', 'Forbidden resource'],
  ])('serves a route as a tool: %s', async (mode, ofRoot) => {
    const client = await launch(era, ['.build/test/apps/stdio/routes.js', mode]);
    expect([await client.text('remove', { id: 7 }), await client.text('remove', { id: 'root' })]).toEqual([
      'removed 7',
      ofRoot,
    ]);
  });

  it('cancels and subscribes', async () => {
    const client = await launch(era, [APP]);
    await expect(client.call('wait', { ms: 60_000 }, { signal: AbortSignal.timeout(100) })).rejects.toThrow();
    await until(async () => (await client.text('wait', { ms: 0 })) === '1');
    await (era === 'session'
      ? client.subscribeResource({ uri: 'item://a' })
      : client.listen({ resourceSubscriptions: ['item://a'] }));
    for (const uri of ['item://b', 'item://a']) await client.call('touch', { uri });
    await until(() => client.notifications.length > 0);
    expect(client.notifications).toMatchObject([{ params: { uri: 'item://a' } }]);
  });

  it('serves the sample', async () => {
    const client = await launch(era, ['dist/sample/stdio.js'], {
      elicit: () => accept({ driverName: 'Ann' }),
    });
    expect((await client.call('bookCar', { carId: 'osl-1' })).structuredContent).toMatchObject({
      driverName: 'Ann',
      price: 110,
    });
  });
});

describe('stdio, on the wire', () => {
  const _meta = { [`${META}protocolVersion`]: '2026-07-28', [`${META}clientCapabilities`]: {} };
  const line = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
  const call = (id, name, args, meta: any = _meta) =>
    line(id, 'tools/call', { name, arguments: args, _meta: meta });
  const start = () => {
    const child = spawn(process.execPath, [APP]);
    afterThisTest(() => child.kill('SIGKILL'));
    return { child, exit: once(child, 'exit'), stderr: text(child.stderr) };
  };
  const messagesOf = async (child) =>
    (await text(child.stdout))
      .trimEnd()
      .split('\n')
      .map((each) => JSON.parse(each));

  it('answers initialize first when the requests behind it come in the same chunk', async () => {
    const { child } = start();
    const handshake = {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: { name: 'a', version: '1' },
    };
    child.stdin.end(line(0, 'initialize', handshake) + call(1, 'unknown', {}, {}));
    expect((await messagesOf(child)).map(({ id }) => id)).toEqual([0, 1]);
  });

  it('survives bad lines, prints only messages, and finishes its replies before it exits', async () => {
    const { child, exit, stderr } = start();
    const split = Buffer.from(call('split', 'echo', { text: '世界' }));
    child.stdin.write(
      `{"broken\n\r\n${call('huge', 'echo', { text: 'x'.repeat(300_000) })}${line(undefined, 'notifications/initialized', {})}`,
    );
    child.stdin.write(split.subarray(0, split.indexOf('世') + 1));
    await sleep(50);
    child.stdin.write(split.subarray(split.indexOf('世') + 1));
    child.stdin.write(
      `${JSON.stringify(initialize())}\r\n${call('asking', 'ask', { text: 'a' }, {})}${line('listen', 'subscriptions/listen', { notifications: {}, _meta })}`,
    );
    child.stdin.end(call('slow', 'wait', { ms: 300 }).trimEnd());

    const replies = (await messagesOf(child)).filter(({ method }) => !method);
    const gist = ({ id, result, error }) => [id, error?.code ?? result.content?.[0].text ?? 'ok'];
    expect(replies.map(gist).toSorted()).toEqual([
      [undefined, -32600],
      [undefined, -32700],
      [0, 'ok'],
      ['asking', 'The client disconnected before it answered'],
      ['listen', 'ok'],
      ['slow', '0'],
      ['split', '世界'],
    ]);
    expect((await exit)[0]).toBe(0);
    expect(await stderr).toMatch(/printed during the boot[^]*Serving nest-mcp-server[^]*shutdown hook/);
  });

  it('stops reading while the host does not read, and loses nothing', async () => {
    const { child } = start();
    for (let id = 0; id < 300; id++) child.stdin.write(call(id, 'echo', { text: 'x'.repeat(100_000) }));
    await sleep(2000);
    expect(child.stdin.writableLength).toBeGreaterThan(20_000_000);
    child.stdin.end();
    expect((await messagesOf(child)).map(({ id }) => id)).toEqual(Array.from({ length: 300 }, (_, id) => id));
  });

  it('exits when the host has gone', async () => {
    const { child, exit, stderr } = start();
    child.stdout.destroy();
    child.stdin.write(call(1, 'echo', { text: 'a' }));
    expect([(await exit)[0], await stderr]).toEqual([0, expect.stringContaining('shutdown hook')]);
  });
});

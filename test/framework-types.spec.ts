import { describe, expect, it } from '@jest/globals';
import { Inject, Injectable } from '@nestjs/common';
import {
  Cancellation,
  Elicitation,
  McpConnection,
  McpLog,
  Progress,
  Prompt,
  Resource,
  Tool,
  ToolArg,
  WrapBusinessError,
} from 'nest-mcp-server';
import { Observable } from 'rxjs';
import { AmbientCall } from '../lib/context/framework-types.js';
import { sleep, startApp, until } from './support/app.js';
import { accept, CLIENTS, connect, ERAS } from './support/clients.js';
import { META, onWire, session, stateless } from './support/wire.js';

@Injectable()
class Helper {
  @Inject() readonly connection: McpConnection;

  constructor(
    readonly progress: Progress,
    private readonly elicitation: Elicitation,
  ) {}

  async confirm(label: string) {
    await sleep(Math.random() * 10);
    this.progress.report(1, 1, label);
    const { content } = await this.elicitation.form({
      message: label,
      schema: { type: 'object', properties: { echo: { type: 'string' } } },
    });
    return `${content.echo} ${this.connection.era}`;
  }
}

@Injectable()
class Injected {
  constructor(private readonly helper: Helper) {}

  @Tool() @Prompt({ name: 'prompt' }) viaHelper(@ToolArg('label') label: string) {
    return this.helper.confirm(label);
  }

  @Tool({ mrtrMode: 'continuation' }) suspended(@ToolArg('label') label: string) {
    return this.helper.confirm(label);
  }

  @Resource({ uri: 'a://b' }) resource() {
    return this.helper.confirm('resource');
  }
}

@Injectable()
@WrapBusinessError()
class Tools {
  events: string[] = [];

  @Tool() report(progress: Progress, log: McpLog) {
    for (const done of [0, 1, 1, NaN, 0.5]) progress.report(done, 2, `at ${done}`);
    log.debug('detail');
    log.info({ rows: 1n });
    log.error(new Error('line 1\n\ndata: line 2'), 'db');
    progress.report(2);
    setTimeout(() => progress.report(3), 0);
    return 'done';
  }

  @Tool() @Tool({ name: 'limited', timeout: 50 }) async wait(cancellation: Cancellation) {
    this.events.push('started');
    await new Promise((resolve) => cancellation.signal.addEventListener('abort', resolve));
    this.events.push(`aborted ${cancellation.isRequested()}`);
    cancellation.throwIfRequested();
    this.events.push('went on');
  }

  @Tool() observe() {
    return new Observable(() => {
      this.events.push('started');
      return () => void this.events.push('unsubscribed');
    });
  }
}

describe.each(CLIENTS)('framework types through the %s client', (kind) => {
  it('resolve to the call in progress when injected into a singleton', async () => {
    const { url } = await startApp({ providers: [Helper, Injected] });
    const client = await connect(kind, url, { elicit: ({ message }) => accept({ echo: message }) });
    const era = kind === 'stateless' ? kind : 'session';
    const labels = Array.from({ length: 20 }, (_, index) => `call ${index}`);
    const outcomes = await Promise.all(
      labels.map(async (label, index) => {
        const reports = new Set<string>();
        const text = await client.text(
          index % 2 ? 'viaHelper' : 'suspended',
          { label },
          { onprogress: ({ message }) => message.startsWith('call') && reports.add(message) },
        );
        return [text, ...reports];
      }),
    );
    expect(outcomes).toEqual(labels.map((label) => [`${label} ${era}`, label]));
    expect(
      (await client.getPrompt({ name: 'prompt', arguments: { label: 'p' } })).messages[0].content.text,
    ).toBe(`p ${era}`);
    expect((await client.readResource({ uri: 'a://b' })).contents[0].text).toBe(`resource ${era}`);
  });

  it.each([
    ['wait', 'aborted true'],
    ['observe', 'unsubscribed'],
  ])('pass a cancellation on to %s', async (name, event) => {
    const { app, url, logged } = await startApp({ providers: [Tools] });
    const { events } = app.get(Tools);
    const controller = new AbortController();
    const call = (await connect(kind, url))
      .call(name, {}, { signal: controller.signal })
      .catch(() => 'cancelled');
    await until(() => events.length === 1);
    controller.abort();
    await until(() => events.length === 2);
    expect([await call, events, logged('error')]).toEqual(['cancelled', ['started', event], '']);
  });
});

describe.each(ERAS)('framework types in the %s era', (era) => {
  it('report growing progress before the reply, and only for a token', async () => {
    const client = await onWire(era, (await startApp({ providers: [Tools] })).url);
    const progressOf = ({ messages }) =>
      messages.filter(({ method }) => method === 'notifications/progress').map(({ params }) => params);
    expect(progressOf(await client.call('report', {}, { _meta: { progressToken: 0 } }))).toEqual([
      { progressToken: 0, progress: 0, total: 2, message: 'at 0' },
      { progressToken: 0, progress: 1, total: 2, message: 'at 1' },
      { progressToken: 0, progress: 2 },
    ]);
    expect(progressOf(await client.call('report'))).toEqual([]);
  });

  it('end a call at its timeout, and say why', async () => {
    const { app, url } = await startApp({ providers: [Tools] });
    expect(await (await onWire(era, url)).call('limited')).toMatchObject({
      text: 'limited timed out after 50 ms',
      result: { isError: true },
    });
    expect(app.get(Tools).events).toEqual(['started', 'aborted true']);
  });
});

describe('framework types', () => {
  const logsOf = ({ messages }) =>
    messages.filter(({ method }) => method === 'notifications/message').map(({ params }) => params);

  it('log at the level of the request, or of the session', async () => {
    const { url } = await startApp({ providers: [Tools] });
    const error = { level: 'error', logger: 'db', data: 'line 1\n\ndata: line 2' };
    const info = { level: 'info', logger: 'report', data: { rows: '1' } };
    expect(logsOf(await stateless(url).call('report'))).toEqual([]);
    expect(
      logsOf(await stateless(url).call('report', {}, { _meta: { [`${META}logLevel`]: 'info' } })),
    ).toEqual([info, error]);
    const [client, other] = [await session(url), await session(url)];
    await client.request('logging/setLevel', { level: 'warning' });
    expect([logsOf(await client.call('report')), logsOf(await other.call('report'))]).toEqual([
      [error],
      [info, error],
    ]);
    expect((await client.request('logging/setLevel', { level: 'loud' })).error.code).toBe(-32602);
  });

  it("cancel a session's call by its notification only, and send no reply to it", async () => {
    const { app, url } = await startApp({ providers: [Tools] });
    const { events } = app.get(Tools);
    const [client, stranger] = [await session(url), await session(url)];
    const controller = new AbortController();
    const dropped = client.call('wait', {}, {}, { id: 'dropped', signal: controller.signal }).catch(() => {});
    const cancelled = client.call('wait', {}, {}, { id: 7 });
    await until(() => events.length === 2);
    controller.abort();
    await dropped;
    await stranger.notify('notifications/cancelled', { requestId: 7 });
    await client.notify('notifications/cancelled', { requestId: '7' });
    expect(events).toEqual(['started', 'started']);
    await client.notify('notifications/cancelled', { requestId: 7 });
    expect([(await cancelled).messages, events.length]).toEqual([[], 3]);
    await client.end();
  });

  it('are replaced by overrideProvider, as parameters and as dependencies', async () => {
    const fake = { reports: [] as number[], report: (done) => fake.reports.push(done) };
    const { app, url } = await startApp({
      providers: [Tools, Helper],
      customize: (builder) => builder.overrideProvider(Progress).useValue(fake),
    });
    await stateless(url).call('report');
    expect([fake.reports.slice(0, 2), app.get(Helper).progress]).toEqual([[0, 1], fake]);
  });

  it('say so when used outside a call', async () => {
    const { app } = await startApp({ providers: [Helper] });
    expect(() => app.get(Helper).progress.report(1)).toThrow('Progress was used outside an MCP call');
  });

  it('track no async context unless a provider injects one', async () => {
    expect((await startApp({ providers: [Tools] })).app.get(AmbientCall).isNeeded).toBe(false);
  });
});

import { describe, expect, it } from '@jest/globals';
import { Inject, Injectable, Module } from '@nestjs/common';
import { Cancellation, Progress, Tool, ToolArg } from 'nest-mcp-server';
import { ADAPTERS } from './support/adapters.js';
import { sleep, startApp, until } from './support/app.js';
import { initialize, post, session, stateless } from './support/wire.js';

@Injectable()
class Database {
  isOpen = true;
  onModuleDestroy() {
    this.isOpen = false;
  }
}

@Injectable()
class Tools {
  running = 0;
  release: () => void;
  private readonly released = new Promise<void>((resolve) => (this.release = resolve));
  @Inject() private readonly database: Database;

  @Tool() async hold() {
    this.running++;
    await this.released;
    return this.database.isOpen ? 'released' : 'the database is closed';
  }

  @Tool() forever(_cancellation: Cancellation) {
    this.running++;
    return new Promise(() => {});
  }

  @Tool() async slowEcho(@ToolArg('text') text: string, progress: Progress) {
    await sleep(Math.random() * 10);
    progress.report(1, 1, text);
    return text;
  }
}

@Module({ providers: [Tools, Database] })
class ToolsModule {}

const start = async (mcp = {}, adapter?) => {
  const started = await startApp({ imports: [ToolsModule], mcp, adapter });
  return { ...started, tools: started.app.get(Tools) };
};
const statusOf = async (client) => (await client.request('ping')).status;

describe('sessions', () => {
  it('expire when idle, but not while a call runs or a stream is open', async () => {
    const { url, tools } = await start({ sessionIdleTimeout: 2000 });
    const [idle, calling, listening] = [await session(url), await session(url), await session(url)];
    const held = calling.call('hold');
    await listening.listen();
    await sleep(4300);
    tools.release();
    await held;
    expect([await statusOf(idle), await statusOf(calling), await statusOf(listening)]).toEqual([
      404, 200, 200,
    ]);
  });

  it('make room at the cap by ending the longest idle one that runs no call', async () => {
    const { url, tools } = await start({ maxSessions: 3 });
    const [busy, older, newer] = [await session(url), await session(url), await session(url)];
    const calls = [busy.call('hold')];
    await until(() => tools.running === 1);
    const stream = await newer.listen();
    await older.request('ping');
    const newest = await session(url);
    expect([await statusOf(newer), await stream.next(), await statusOf(older)]).toEqual([
      404,
      undefined,
      200,
    ]);

    calls.push(older.call('hold'), newest.call('hold'));
    await until(() => tools.running === 3);
    expect(await post(url, initialize())).toMatchObject({
      status: 503,
      error: { message: expect.stringContaining('maxSessions') },
    });
    tools.release();
    expect((await Promise.all(calls)).map(({ text }) => text)).toEqual(['released', 'released', 'released']);
  });

  it('end their running calls with an error when deleted', async () => {
    const { url, tools } = await start();
    const client = await session(url);
    const call = client.call('forever');
    await until(() => tools.running === 1);
    await client.end();
    expect((await call).error.message).toBe('The session has ended');
  });

  it('keep apart clients that use the same ids at once', async () => {
    const { url } = await start();
    const clients = [await session(url), await session(url), stateless(url)];
    const texts = Array.from({ length: 60 }, (_, index) => `text ${index}`);
    const replies = await Promise.all(
      texts.map((text, index) =>
        clients[index % 3].call('slowEcho', { text }, { _meta: { progressToken: 1 } }, { id: 1 }),
      ),
    );
    expect(replies.map(({ messages, text }) => [messages.length, messages[0].params.message, text])).toEqual(
      texts.map((text) => [2, text, text]),
    );
  });
});

describe.each(ADAPTERS)('closing an app on %s', (_name, adapter) => {
  it('lets calls finish before the providers close, and gives the rest an error', async () => {
    const { app, url, tools } = await start({ shutdownTimeout: 500 }, adapter);
    const client = await session(url);
    const streams = [
      await client.listen(),
      await stateless(url).stream('subscriptions/listen', { notifications: {} }),
    ];
    const calls = [client.call('hold'), stateless(url).call('forever'), client.call('forever')];
    await until(() => tools.running === 3);

    const closed = app.close();
    expect(await streams[0].next()).toBeUndefined();
    expect([(await streams[1].next()).method, (await streams[1].next()).result.resultType]).toEqual([
      'notifications/subscriptions/acknowledged',
      'complete',
    ]);
    expect((await stateless(url).call('hold')).status).toBe(503);
    tools.release();
    expect((await Promise.all(calls)).map(({ text, error }) => text ?? error.message)).toEqual([
      'released',
      'The server is shutting down',
      'The server is shutting down',
    ]);
    await closed;
  });
});

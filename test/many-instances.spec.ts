import { expect, it } from '@jest/globals';
import { Injectable } from '@nestjs/common';
import {
  Cancellation,
  Elicitation,
  ElicitationCompletion,
  McpConnection,
  McpLog,
  McpNotifier,
  Progress,
  Tool,
  ToolCallException,
  UrlElicitationRequiredException,
} from 'nest-mcp-server';
import { WorkloadTools } from './apps/workload/tools.js';
import { afterThisTest, bootError, SECRET, sleep, startApp, until } from './support/app.js';
import { accept } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { initialize, post, resume, session, stateless } from './support/wire.js';

const happened: string[] = [];

@Injectable()
class Tools {
  @Tool() describe(connection: McpConnection, log: McpLog) {
    log.info('hidden');
    log.error('shown');
    return { version: connection.protocolVersion, capabilities: connection.capabilities };
  }

  @Tool() async wait(progress: Progress, { signal }: Cancellation) {
    progress.report(1);
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    happened.push('cancelled');
  }

  @Tool() visit() {
    throw new UrlElicitationRequiredException([
      { message: 'Pay', url: 'https://pay.example/1', elicitationId: 'pay-1' },
    ]);
  }

  @Tool({ mrtrMode: 'continuation' }) async suspended(
    elicitation: Elicitation,
    progress: Progress,
    cancellation: Cancellation,
  ) {
    const { action } = await elicitation.form({ key: 'go', message: 'Go?' });
    if (action === 'decline') throw new ToolCallException('Declined');
    await this.wait(progress, cancellation);
  }
}

const word = (key, text) => ({ [key]: accept({ word: text }) });
const next = ({ result }, inputResponses) => ({ requestState: result.requestState, inputResponses });

describeWithRedis('instances that share Redis', () => {
  const redis = useRedis();
  const start = (prefix, mcp = {}) =>
    startApp({
      mcp: { store: redis.store(prefix), requestStateSecret: SECRET, ...mcp },
      providers: [WorkloadTools, Tools],
    });
  async function pair(mcp?) {
    happened.length = 0;
    const prefix = redis.newPrefix();
    const [a, b] = [await start(prefix, mcp), await start(prefix, mcp)];
    const sessions = async (options?) => {
      const onA = await session(a.url, options);
      return [onA, resume(b.url, onA.sessionId, options?.headers)];
    };
    return { a, b, prefix, sessions };
  }

  it('need a secret', async () => {
    expect(await bootError({ mcp: { store: redis.store('x') } })).toContain(
      'requestStateSecret: is required with a shared store',
    );
  });

  it('serve one session with its version, capabilities and log level, through a restart', async () => {
    const { a, b, prefix, sessions } = await pair();
    const [onA, onB] = await sessions({ version: '2025-06-18', capabilities: { roots: {} } });
    await onB.request('logging/setLevel', { level: 'error' });
    await Promise.all([a.close(), b.close()]);
    const { messages, text } = await resume((await start(prefix)).url, onA.sessionId).call('describe');
    expect(JSON.parse(text)).toEqual({ version: '2025-06-18', capabilities: { roots: {} } });
    expect(messages.slice(0, -1).map(({ params }) => params.data)).toEqual(['shown']);
  });

  it('keep a session for its principal, and store no token', async () => {
    const { b, prefix, sessions } = await pair({ principal: ({ headers }) => headers.authorization });
    const [onA, onB] = await sessions({ headers: { authorization: 'Bearer s3cret' } });
    expect((await onB.request('ping')).status).toBe(200);
    expect(
      (await resume(b.url, onA.sessionId, { authorization: 'Bearer other' }).request('ping')).status,
    ).toBe(404);
    const stored = await redis.client().hgetall(`${prefix}:default:sessions:${onA.sessionId}`);
    expect(stored.v).toBe('1');
    expect(JSON.stringify(stored)).not.toContain('s3cret');
  });

  it('open a session stored in format 1', async () => {
    const { a, prefix } = await pair();
    await redis.client().hset(`${prefix}:default:sessions:old`, {
      v: '1',
      owner: '47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU',
      client:
        '{"protocolVersion":"2025-06-18","clientInfo":{"name":"c","version":"1"},"capabilities":{"roots":{}}}',
      logLevel: 'error',
      subscriptions: '1',
      'uri item://1': '',
    });
    const client = resume(a.url, 'old');
    const { text, messages } = await client.call('describe');
    expect([JSON.parse(text), messages.length]).toEqual([
      { version: '2025-06-18', capabilities: { roots: {} } },
      2,
    ]);
    const stream = await client.listen();
    await a.app.get(McpNotifier).resourceUpdated('item://1');
    expect((await stream.next()).params).toEqual({ uri: 'item://1' });
  });

  it('share DELETE and the cap', async () => {
    const { b, sessions } = await pair({ maxSessions: 2 });
    const [[evicted], [endedOnA, endedOnB]] = [await sessions(), await sessions()];
    await session(b.url);
    const stream = await endedOnA.listen();
    await endedOnB.end();
    expect(await stream.next()).toBeUndefined();
    expect([(await evicted.request('ping')).status, (await endedOnA.request('ping')).status]).toEqual([
      404, 404,
    ]);
  });

  it('take a request state once', async () => {
    const { a, b } = await pair();
    const round = next(await stateless(a.url).call('ask', { text: 't' }), word('first', '1'));
    const replies = await Promise.all(
      [a, b, a, b].map(({ url }) => stateless(url).call('ask', { text: 't' }, round)),
    );
    expect(replies.map(({ error }) => error?.message).filter(Boolean)).toEqual(
      Array(3).fill('requestState has been used already'),
    );
  });

  it('pass on answers and cancellations', async () => {
    const [onA, onB] = await (await pair()).sessions();
    const asking = await onA.stream('tools/call', { name: 'ask', arguments: { text: 't' } });
    for (const text of ['1', '2']) await onB.answer(await asking.next(), accept({ word: text }));
    expect((await asking.next()).result.content[0].text).toBe('t: 1, 2');
    const waiting = await onA.stream(
      'tools/call',
      { name: 'wait', _meta: { progressToken: 1 } },
      { id: 'w' },
    );
    await waiting.next();
    await onB.notify('notifications/cancelled', { requestId: 'w' });
    await until(() => happened.includes('cancelled'));
  });

  it('deliver updates and completions to the right streams, once each', async () => {
    const { b, sessions } = await pair();
    const [[onA, onB], [bystander]] = [await sessions(), await sessions()];
    const streams = [
      await onA.listen(),
      await bystander.listen(),
      await stateless(b.url).stream('subscriptions/listen', {
        notifications: { resourceSubscriptions: ['item://1', 'item://end'] },
      }),
    ];
    await streams[2].next();
    await onB.request('resources/subscribe', { uri: 'item://1' });
    for (const client of [onA, bystander]) await client.request('resources/subscribe', { uri: 'item://end' });
    expect((await onB.call('visit')).error.code).toBe(-32042);
    await b.app.get(McpNotifier).resourceUpdated('item://1');
    for (const { app } of [b, b]) await app.get(ElicitationCompletion).send('pay-1');
    await b.app.get(McpNotifier).resourceUpdated('item://end');
    const heard = async (stream) => {
      const { params } = await stream.next();
      return params.uri === 'item://end'
        ? []
        : [params.uri ?? params.elicitationId, ...(await heard(stream))];
    };
    expect(await Promise.all(streams.map(heard))).toEqual([['item://1', 'pay-1'], [], ['item://1']]);
  });

  it('forward the rounds of a continuation, and refuse a repeated one', async () => {
    const { a, b } = await pair();
    const call = (app, round?) => stateless(app.url).call('askSuspended', { text: 't' }, round);
    const second = next(await call(a), word('first', '1'));
    const third = next(await call(b, second), word('second', '2'));
    expect((await call(b, second)).error).toEqual({
      code: -32602,
      message: 'requestState has been used already',
    });
    expect((await call(b, third)).text).toBe('t: 1, 2');
  });

  it('carry the errors, progress and cancellation of a forwarded round', async () => {
    const { a, b } = await pair();
    const round = async (answer) => ({
      name: 'suspended',
      _meta: { progressToken: 'p' },
      ...next(await stateless(a.url).call('suspended'), { go: answer }),
    });
    expect(await stateless(b.url).request('tools/call', await round({ action: 'decline' }))).toMatchObject({
      text: 'Declined',
      result: { isError: true },
    });
    const stream = await stateless(b.url).stream('tools/call', await round(accept()));
    expect((await stream.next()).params).toEqual({ progressToken: 'p', progress: 1 });
    await stream.close();
    await until(() => happened.includes('cancelled'));
  });

  it('say so when the owner of a continuation has died', async () => {
    const [owner, other] = await Promise.all(
      [0, 1].map(() => startProcess('.build/test/apps/workload/main.js', { REDIS_URL: redis.url })),
    );
    afterThisTest(other.stop);
    const round = next(await stateless(owner.url).call('askSuspended', { text: 't' }), word('first', '1'));
    await owner.stop();
    expect((await stateless(other.url).call('askSuspended', { text: 't' }, round)).error.message).toContain(
      'The instance that held this call has stopped',
    );
  });

  it('ask Redis nothing for a stateless call, and once for a session call', async () => {
    const { a, sessions } = await pair();
    const [onA] = await sessions();
    const client = redis.client();
    const monitor = await client.monitor();
    afterThisTest(() => monitor.disconnect());
    const commands: string[] = [];
    monitor.on(
      'monitor',
      (_time, [name], source) =>
        source !== 'lua' && name !== 'info' && commands.push(name.replace('evalsha', 'eval')),
    );
    await stateless(a.url).call('echo', { text: 't' });
    await client.echo('between');
    await onA.call('echo', { text: 't' });
    await client.ping();
    await until(() => commands.includes('ping'));
    expect(commands).toEqual(['echo', 'eval', 'ping']);
  });

  it('get through an outage: 503 for sessions, stateless calls go on, and no answer is lost', async () => {
    const { prefix, sessions } = await pair();
    const [onA, onB] = await sessions();
    const asking = await onA.stream('tools/call', { name: 'ask', arguments: { text: 't' } });
    const question = await asking.next();
    await redis.stop();
    const late = await start(prefix);
    const refused = [
      onA.request('ping'),
      onB.end(),
      post(late.url, initialize()),
      onB.answer(question, accept({ word: '1' })),
    ];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([503, 503, 503, 202]);
    expect((await stateless(late.url).call('echo', { text: 't' })).text).toBe('t');
    await sleep(600);
    await redis.start();
    await resume(late.url, onA.sessionId).answer(await asking.next(), accept({ word: '2' }));
    expect((await asking.next()).result.content[0].text).toBe('t: 1, 2');
    expect(late.logged('error')).toContain('Redis is not available');
  });

  it('hold a round through a short outage, so that its continuation is not left waiting', async () => {
    const { a, b } = await pair({ maxContinuations: 1 });
    const call = (app, round?) => stateless(app.url).call('askSuspended', { text: 't' }, round);
    const second = next(await call(a), word('first', '1'));
    await redis.stop();
    const held = call(b, second);
    await sleep(600);
    await redis.start();
    expect((await held).status).toBe(200);
    expect((await call(b, next(await held, word('second', '2')))).text).toBe('t: 1, 2');
    expect((await call(a)).result.resultType).toBe('input_required');
  });

  it('give a round 503 in a long outage, and take it afterwards', async () => {
    const { a, b } = await pair();
    const call = (app, round?) => stateless(app.url).call('askSuspended', { text: 't' }, round);
    const second = next(await call(a), word('first', '1'));
    await redis.stop();
    const { status } = await call(b, second).finally(() => redis.start());
    expect([status, (await call(b, second)).result.resultType]).toEqual([503, 'input_required']);
  });

  it('refuse an answer that a stopping instance can no longer pass on, so that it is sent elsewhere', async () => {
    const { prefix, sessions } = await pair();
    const [onA, onB] = await sessions();
    const asking = await onA.stream('tools/call', { name: 'ask', arguments: { text: 't' } });
    const question = await asking.next();
    let status;
    const lastMoment = {
      async beforeApplicationShutdown() {
        ({ status } = await resume(stopping.url, onA.sessionId).answer(question, accept({ word: '1' })));
      },
    };
    const stopping = await startApp({
      mcp: { store: redis.store(prefix), requestStateSecret: SECRET },
      providers: [{ provide: 'lastMoment', useValue: lastMoment }],
    });
    await stopping.app.close();
    expect(status).toBe(503);
    await onB.answer(question, accept({ word: '1' }));
    await onB.answer(await asking.next(), accept({ word: '2' }));
    expect((await asking.next()).result.content[0].text).toBe('t: 1, 2');
  });

  it('answer 503 while Redis is frozen', async () => {
    const [onA] = await (await pair()).sessions();
    redis.signal('SIGSTOP');
    const { status } = await onA.request('ping').finally(() => redis.signal('SIGCONT'));
    expect([status, (await onA.request('ping')).status]).toEqual([503, 200]);
  });

  it('end a question whose session Redis has lost', async () => {
    const [onA] = await (await pair()).sessions();
    const asking = await onA.stream('tools/call', { name: 'ask', arguments: { text: 't' } });
    await asking.next();
    await redis.client().flushall();
    expect(JSON.stringify((await asking.next()).result)).toContain('The session has ended');
  });
});

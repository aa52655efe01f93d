import { beforeEach, describe, expect, it } from '@jest/globals';
import { HttpException, Inject, Injectable, UseGuards } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { IsEmail } from 'class-validator';
import {
  Cancellation,
  Elicitation,
  McpInteractions,
  Progress,
  Tool,
  ToolArg,
  ToolArgs,
} from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { McpTestClient } from 'nest-mcp-server/testing';
import { bootError, SECRET, sleep, startApp, until } from './support/app.js';
import { accept, CLIENTS, connect } from './support/clients.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { taskClient } from './support/task-client.js';
import { session, stateless } from './support/wire.js';

let happened: string[];
let release: () => void;
let released: Promise<void>;
beforeEach(() => {
  happened = [];
  released = new Promise((resolve) => (release = resolve));
});

const WORD = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };

@Injectable()
class CookieGuard {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    happened.push('guard');
    if (request.headers['x-busy']) throw new HttpException('Slow down', 429);
    request.user = {
      id: request.headers.cookie,
      raw: { copy: request.headers.authorization?.slice(7), refreshToken: 'a-long-token too' },
    };
    return !!request.headers.cookie;
  }
}

@Injectable()
class Jobs {
  private isWarm = false;

  async onApplicationBootstrap() {
    this.isWarm = await sleep(50).then(() => true);
  }

  @Tool({ task: 'required' }) warm() {
    return this.isWarm;
  }
  @Tool({ task: 'optional' }) double(@ToolArg('n') n: number) {
    return n * 2;
  }

  @Tool({ task: 'required' })
  @Tool({ name: 'repeatable', task: 'required', annotations: { idempotentHint: true } })
  async held(progress: Progress, { signal }: Cancellation, interactions: McpInteractions) {
    await interactions.once('prepare', () => void happened.push('prepared'));
    for (let step = 1; step <= 1000; step++) progress.report(step, 1000);
    signal.addEventListener('abort', () => happened.push('aborted'));
    await released;
    return 'done';
  }

  @Tool({ task: 'optional', mrtrMode: 'replay' }) async ask(
    elicitation: Elicitation,
    interactions: McpInteractions,
  ) {
    await interactions.once('charge', () => void happened.push('charged'));
    return (await elicitation.form({ key: 'word', message: 'Which?', schema: WORD })).content?.word;
  }

  @Tool({ task: { mode: 'optional', start: 'manual' }, mrtrMode: 'replay' }) async manual(
    elicitation: Elicitation,
    interactions: McpInteractions,
  ) {
    const first = await elicitation.form({ key: 'first', message: 'First?', schema: WORD });
    await interactions.startTask();
    const second = await elicitation.form({ key: 'second', message: 'Second?', schema: WORD });
    return `${first.content?.word} ${second.content?.word}`;
  }

  @Tool({ task: 'optional', timeout: 20 }) endless() {
    return released;
  }

  @UseGuards({ canActivate: (context) => context.switchToHttp().getRequest().headers['x-api-key'] === 'k' })
  @Tool({ task: 'optional' })
  keyed() {}

  @UseGuards({ canActivate: () => !happened.includes('revoked') })
  @Tool({ task: 'required', mrtrMode: 'replay' })
  async confirm(elicitation: Elicitation) {
    return (await elicitation.form({ message: 'Sure?' })).action;
  }

  @Tool({ task: 'optional' }) crash() {
    throw new Error('password=hunter2');
  }
}

@Injectable()
class Scoped {
  constructor(@Inject(REQUEST) private readonly request) {}

  @UseGuards(CookieGuard) @Tool({ task: 'required' }) whoami() {
    return JSON.stringify(this.request.user);
  }
}

class InviteDto {
  @IsEmail() email: string;
}

class Invites {
  @Tool({ task: 'required' }) invite(@ToolArgs() { email }: InviteDto) {
    return email;
  }
}

const start = (mcp) =>
  startApp({
    mcp: { requestStateSecret: SECRET, shutdownTimeout: 1000, ...mcp },
    providers: [Jobs, Scoped, Invites],
  });
const textOf = (task) => task.result.content[0].text;

function contract(runner) {
  async function open(mcp = {}) {
    const app = await start({ tasks: runner(), ...mcp });
    return { ...app, client: taskClient(app.url) };
  }

  it.each(CLIENTS)('gives a %s client without the extension an ordinary call', async (kind) => {
    const client = await connect(kind, (await open()).url, {
      elicit: ({ message }) => accept({ word: message }),
    });
    expect([await client.text('double', { n: 2 }), await client.text('manual')]).toEqual([
      '4',
      'First? Second?',
    ]);
  });

  it('refuses such a client where a task is required', async () => {
    const { url } = await open();
    expect((await stateless(url).call('held')).error.code).toBe(-32021);
    expect((await (await session(url)).call('held')).text).toContain('needs tasks');
    expect(happened).toEqual([]);
  });

  it('runs guards and validation before a task exists', async () => {
    const { client } = await open({ maxTasks: 1 });
    for (const [name, args] of [
      ['double', {}],
      ['whoami', {}],
      ['invite', { email: 'x' }],
    ] as const)
      expect(await client.call(name, args)).toMatchObject({
        error: undefined,
        result: { resultType: 'complete', isError: true },
      });
    expect(textOf(await client.finish('invite', { email: 'a@b.example' }))).toBe('a@b.example');
    expect((await client.call('double', { n: 1 })).error.message).toContain('the limit is 1 (maxTasks)');
  });

  it('shows progress as the status message, and follows tasks/cancel', async () => {
    const { client } = await open();
    const taskId = await client.begin('held');
    await client.when(taskId, (task) => task.statusMessage === '1000 of 1000');
    await client.request('tasks/cancel', { taskId });
    await until(() => happened.includes('aborted'));
    release();
    await sleep(20);
    expect(await client.get(taskId)).toMatchObject({ status: 'cancelled' });
  });

  it('asks again under a new key after an invalid answer, and ignores a stale one', async () => {
    const { client } = await open();
    const taskId = await client.begin('ask');
    const first = await client.question(taskId);
    expect((await client.answer(taskId, first, { action: 'maybe' })).error.code).toBe(-32602);
    await client.answer(taskId, first, accept({ word: { not: 'text' } }));
    const second = await client.question(taskId);
    expect(second).not.toBe(first);
    await client.answer(taskId, first, accept({ word: 'stale' }));
    await client.answer(taskId, second, accept({ word: 'fresh' }));
    expect([textOf(await client.outcome(taskId)), happened]).toEqual(['fresh', ['charged']]);
  });

  it('keeps the answers from before a manual start', async () => {
    const { client } = await open();
    const { requestState } = (await client.call('manual')).result;
    const round = { requestState, inputResponses: { first: accept({ word: 'a' }) } };
    const { taskId } = (await client.call('manual', {}, round)).result;
    expect((await client.call('manual', {}, round)).error.message).toContain('used already');
    await client.answer(taskId, await client.question(taskId), accept({ word: 'b' }));
    expect(textOf(await client.outcome(taskId))).toBe('a b');
  });

  it('ends as the call would have: with a timeout, or with an error that gives nothing away', async () => {
    const { client } = await open();
    expect(textOf(await client.finish('endless'))).toContain('timed out after 20 ms');
    const crashed = await client.finish('crash');
    expect([crashed.status, crashed.error.code]).toEqual(['failed', -32603]);
    expect(JSON.stringify(crashed)).not.toContain('hunter2');
  });

  it('gives the method its caller whole, and does not run guards again', async () => {
    const { url } = await open();
    const client = taskClient(url, { cookie: 'ann', authorization: 'Bearer a-long-token', 'x-tenant': 't1' });
    const taskId = await client.begin('whoami');
    await sleep(200);
    expect(happened).toEqual(['guard']);
    expect(JSON.parse(textOf(await client.outcome(taskId)))).toEqual({
      id: 'ann',
      raw: { copy: 'a-long-token', refreshToken: 'a-long-token too' },
    });
  });

  it.each([
    ['a header', 'held', { authorization: 'Bearer ann' }, { authorization: 'Bearer bob' }],
    ['a key that names no user', 'keyed', { 'x-api-key': 'k' }, { 'x-api-key': 'other' }],
    ["the tool's guard", 'whoami', { cookie: 'ann' }, { cookie: 'bob' }],
  ])('hides a task from all but the principal, known by %s', async (_how, tool, own, other) => {
    const { url } = await open();
    const owner = taskClient(url, own);
    const taskId = await owner.begin(tool);
    for (const stranger of [taskClient(url, other), taskClient(url)]) {
      for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
        expect((await stranger.request(method, { taskId, inputResponses: {} })).error.message).toContain(
          'Task not found',
        );
      const stream = await stranger.stream('subscriptions/listen', { notifications: { taskIds: [taskId] } });
      expect((await stream.next()).params.notifications).toEqual({ taskIds: [] });
    }
    release();
    expect((await owner.outcome(taskId)).status).toBe('completed');
  });

  it("takes no answer, poll or cancellation from an owner whom the tool's guard has since come to deny", async () => {
    const client = taskClient((await open()).url, { 'x-api-key': 'k' });
    const taskId = await client.begin('confirm');
    const key = await client.question(taskId);
    happened.push('revoked');
    expect((await client.answer(taskId, key, accept({}))).error.message).toBe('Forbidden resource');
    for (const method of ['tasks/get', 'tasks/cancel'])
      expect((await client.request(method, { taskId })).error.message).toBe('Forbidden resource');

    happened.pop();
    await client.answer(taskId, key, accept({}));
    expect(textOf(await client.outcome(taskId))).toBe('accept');
  });

  it('does not call a task lost when a guard fails for the moment', async () => {
    const { url } = await open();
    const taskId = await taskClient(url, { cookie: 'ann' }).begin('whoami');
    const { error } = await taskClient(url, { cookie: 'ann', 'x-busy': '1' }).request('tasks/get', {
      taskId,
    });
    expect(error).toEqual({ code: -32603, message: 'Slow down' });
  });

  it('notifies listeners of each change, and a late one of the outcome', async () => {
    const { url, client } = await open();
    const taskId = await client.begin('ask');
    const filter = { notifications: { taskIds: [taskId] } };
    const reach = async (stream, status) => {
      const { method, params } = await stream.next();
      return method === 'notifications/tasks' && params.status === status ? params : reach(stream, status);
    };
    const stream = await client.stream('subscriptions/listen', filter, { id: 'sub' });
    const { inputRequests } = await reach(stream, 'input_required');
    await client.answer(taskId, Object.keys(inputRequests)[0], accept({ word: 'w' }));
    const { _meta, ...notified } = await reach(stream, 'completed');
    expect(_meta).toEqual({ 'io.modelcontextprotocol/subscriptionId': 'sub' });
    expect(await client.get(taskId)).toMatchObject(notified);
    expect(textOf(await reach(await client.stream('subscriptions/listen', filter), 'completed'))).toBe('w');
    expect((await stateless(url).request('subscriptions/listen', filter)).error.code).toBe(-32021);
  });

  it('keeps a running task past its time to live, then lets it expire and make room', async () => {
    const { client } = await open({ taskTtl: 1000, maxTasks: 1 });
    const taskId = await client.begin('held');
    await sleep(1500);
    release();
    expect((await client.outcome(taskId)).ttlMs).toBeGreaterThan(2000);
    await until(async () => (await client.request('tasks/get', { taskId })).error?.code === -32602);
    await sleep(5);
    expect(textOf(await client.finish('double', { n: 1 }))).toBe('2');
  });

  it('is followed by the test client', async () => {
    const client = await McpTestClient.connect((await open()).app, {
      tasks: true,
      elicitation: [{ word: 'a' }, { word: 'b' }],
    });
    void until(() => client.taskMessages.includes('1000 of 1000')).then(release);
    expect([(await client.callTool('manual')).text, (await client.callTool('held')).text]).toEqual([
      'a b',
      'done',
    ]);
  });
}

describe('tasks in this process', () => {
  contract(() => undefined);
});

describeWithRedis('tasks on BullMQ', () => {
  const redis = useRedis();
  const runner = (prefix = redis.newPrefix(), concurrency = 10) =>
    new BullMqTaskRunner({
      connection: { host: '127.0.0.1', port: redis.port },
      prefix,
      concurrency,
      context: 'user',
    });
  async function apart() {
    const prefix = redis.newPrefix();
    const front = await start({ tasks: runner(prefix, 0) });
    return {
      prefix,
      url: front.url,
      client: taskClient(front.url),
      startWorker: () => start({ tasks: runner(prefix, 1), shutdownTimeout: 0 }),
    };
  }

  contract(runner);

  it('are required beside a shared store', async () => {
    expect(
      await bootError({ mcp: { store: redis.store('x'), requestStateSecret: SECRET }, providers: [Jobs] }),
    ).toContain('set the tasks option');
  });

  it('hold no worker while they wait for an answer, and keep to the concurrency', async () => {
    const { client, startWorker } = await apart();
    await startWorker();
    await client.question(await client.begin('ask'));
    const ids = [await client.begin('held'), await client.begin('held')];
    await client.when(ids[0], (task) => task.statusMessage === '1000 of 1000');
    expect(happened).toEqual(['charged', 'prepared']);
    release();
    expect(textOf(await client.outcome(ids[1]))).toBe('done');
  });

  it.each([
    ['repeatable', 'completed'],
    ['held', 'failed'],
  ])('end %s as %s when its worker shuts down, and repeat no step', async (tool, status) => {
    const { client, startWorker } = await apart();
    const worker = await startWorker();
    const taskId = await client.begin(tool);
    await client.when(taskId, (task) => task.statusMessage);
    await worker.close();
    release();
    await startWorker();
    expect([(await client.outcome(taskId)).status, happened]).toEqual([status, ['prepared', 'aborted']]);
  });

  it('keep a result that is ready while Redis is down', async () => {
    const { client, startWorker } = await apart();
    await startWorker();
    const taskId = await client.begin('held');
    await client.when(taskId, (task) => task.statusMessage);
    await redis.stop();
    release();
    expect((await client.call('double', { n: 1 })).status).toBe(503);
    await redis.start();
    expect(textOf(await client.outcome(taskId))).toBe('done');
    await until(async () => (await client.call('double', { n: 1 })).status === 200);
    expect(textOf(await client.finish('double', { n: 2 }))).toBe('4');
  });

  it('leave a task with its worker when only the lock has run out', async () => {
    const { url } = await start({
      tasks: new BullMqTaskRunner({
        connection: redis.url,
        prefix: redis.newPrefix(),
        lockDuration: 500,
        context: 'user',
      }),
    });
    const client = taskClient(url);
    const taskId = await client.begin('held');
    await client.when(taskId, (task) => task.statusMessage);
    await redis.stop();
    await sleep(1000);
    await redis.start();
    await sleep(7000);
    release();
    expect([textOf(await client.outcome(taskId)), happened]).toEqual(['done', ['prepared']]);
  });

  it('wait, past their time to live, for a worker that has the tool and has finished starting', async () => {
    const prefix = redis.newPrefix();
    const client = taskClient((await start({ tasks: runner(prefix, 0), taskTtl: 600 })).url);
    const outcome = client.outcome(await client.begin('warm'));
    await sleep(1000);
    const older = await startApp({ mcp: { tasks: runner(prefix), requestStateSecret: SECRET } });
    await sleep(200);
    await older.close();
    await start({ tasks: runner(prefix) });
    expect(textOf(await outcome)).toBe('true');
  });

  it('reach a listener though the notice of their end was lost', async () => {
    const { client, startWorker } = await apart();
    await startWorker();
    const taskId = await client.begin('held');
    await client.when(taskId, (task) => task.statusMessage === '1000 of 1000');
    const stream = await client.stream('subscriptions/listen', { notifications: { taskIds: [taskId] } });
    await stream.next();
    await stream.next();
    await redis.client().call('CLIENT', 'KILL', 'TYPE', 'pubsub');
    release();
    expect((await stream.next()).params.status).toBe('completed');
  });

  it('store their caller encrypted', async () => {
    const { url, prefix } = await apart();
    const headers = { cookie: 'ann', authorization: 'Bearer a-long-token', 'x-copy': 'a-long-token' };
    const taskId = await taskClient(url, headers).begin('whoami');
    const stored = JSON.stringify(await redis.client().hgetall(`${prefix}:default:tasks:${taskId}`));
    expect([stored.includes('whoami'), stored.includes('a-long-token')]).toEqual([true, false]);
  });

  it('run one that was stored in format 1 and missed the queue', async () => {
    const { client, prefix, startWorker } = await apart();
    const taskId = '00000000-0000-4000-8000-000000000001';
    await redis.client().hset(`${prefix}:default:tasks:${taskId}`, {
      revision: 0,
      expiresAt: 4102444800000,
      order:
        '{"v":1,"arguments":{},"version":"2026-07-28","client":{"capabilities":{"elicitation":{}},"meta":{}},"identity":{"headers":{}}}',
      state: `{"v":1,"taskId":"${taskId}","tool":"ask","owner":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","createdAt":1,"updatedAt":1,"expiresAt":4102444800000,"status":"working","run":0,"restarts":0,"memory":{"callId":"c","round":0,"answers":{},"once":{"charge":{}}}}`,
    });
    await startWorker();
    await client.answer(taskId, await client.question(taskId), accept({ word: 'old' }));
    expect([textOf(await client.outcome(taskId)), happened]).toEqual(['old', []]);
  });
});

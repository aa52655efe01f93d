import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { Controller, Get } from '@nestjs/common';
import { HealthCheckService, HealthIndicatorService, TerminusModule } from '@nestjs/terminus';
import { Redis } from 'ioredis';
import { McpOperations, Tool, ToolArg } from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { RedisMcpStore } from 'nest-mcp-server/redis';
import { Gauges, TaskTools } from './apps/workload/task-tools.js';
import { WorkloadTools } from './apps/workload/tools.js';
import { afterThisTest, SECRET, sleep, startApp, until } from './support/app.js';
import { accept } from './support/clients.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { taskClient } from './support/task-client.js';
import { as, knowUsers } from './support/users.js';
import { session } from './support/wire.js';

const happened: string[] = [];
let proceed: () => void;

class Jobs {
  @Tool({ task: 'required' })
  async job(@ToolArg('name') name: string, @ToolArg('ms') ms: number) {
    happened.push(name);
    await (ms < 0 ? new Promise<void>((resolve) => (proceed = resolve)) : sleep(ms));
    return name;
  }
}

@Controller('health')
class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly indicators: HealthIndicatorService,
    private readonly mcp: McpOperations,
  ) {}

  @Get()
  check() {
    return this.health.check([
      async () => {
        const { status, problems } = await this.mcp.health();
        const indicator = this.indicators.check('mcp');
        return status === 'up' ? indicator.up() : indicator.down({ problems });
      },
    ]);
  }
}

const start = (mcp = {}) =>
  startApp({
    mcp,
    imports: [TerminusModule.forRoot({ logger: false })],
    controllers: [HealthController],
    providers: [WorkloadTools, TaskTools, Gauges, Jobs],
    configure: knowUsers,
  });
const ANSWER = { go: accept({ word: 'w' }) };

/** Opens one of each thing that a server keeps, and returns what tells which of them still work. */
async function openEverything(url, user) {
  const inSession = await session(url, as(user));
  const client = taskClient(url, as(user).headers);
  await client.stream('subscriptions/listen', { notifications: { toolsListChanged: true } });
  const { requestState } = (await client.call('pay', { text: 't' })).result;
  const taskId = await client.begin('largeTask', { length: 1 });
  return async () => [
    !!(await inSession.request('ping')).result,
    !!(await client.call('pay', { text: 't' }, { requestState, inputResponses: ANSWER })).result,
    !!(await client.get(taskId)),
  ];
}

async function checkRevoking(served, operated) {
  const [ann, bob] = [await openEverything(served.url, 'ann'), await openEverything(served.url, 'bob')];
  await operated.app.get(McpOperations).revoke('ann');
  await until(async () => (await served.app.get(Gauges).server.count('streams')) === 1);
  return [await ann(), await bob()];
}
const ONLY_THE_SECOND = [Array(3).fill(false), Array(3).fill(true)];

it("revokes one caller's sessions, streams, continuations and tasks", async () => {
  const app = await start();
  expect(await checkRevoking(app, app)).toEqual(ONLY_THE_SECOND);
});

describeWithRedis('on Redis', () => {
  const redis = useRedis();
  function shared({ prefix = redis.newPrefix(), url = redis.url, ...runner }: any = {}, mcp = {}) {
    happened.length = 0;
    const store = new RedisMcpStore(new Redis(url, { lazyConnect: true }), { prefix });
    const tasks = new BullMqTaskRunner({ connection: url, prefix, context: 'user', ...runner });
    return start({ store, tasks, requestStateSecret: SECRET, ...mcp });
  }
  async function configure(name, value, normal) {
    const client = redis.client();
    afterThisTest(() => client.config('SET', name, normal));
    await client.config('SET', name, value);
  }

  it('revokes them from another instance', async () => {
    const prefix = redis.newPrefix();
    expect(await checkRevoking(await shared({ prefix }), await shared({ prefix }))).toEqual(ONLY_THE_SECOND);
  });

  it('is unhealthy for Terminus while Redis is down, and healthy again afterwards', async () => {
    const { origin } = await shared();
    const check = () => fetch(`${origin}/health`);
    await until(async () => (await check()).ok);
    await redis.stop();
    const down = await check();
    await redis.start();
    expect([down.status, await down.text()]).toEqual([
      503,
      expect.stringContaining('the store is not available'),
    ]);
    await until(async () => (await check()).ok);
  });

  it('serves an ACL user with the rights that the manual gives', async () => {
    const rights = readFileSync('docs/deployment.md', 'utf8').match(/^ACL SETUSER (.*)/m)![1];
    await redis.client().call('ACL', 'SETUSER', ...rights.split(' '));
    const options = { prefix: 'mcp', url: redis.url.replace('//', '//mcp:password@') };
    const apps = [await shared(options), await shared(options)];
    const client = taskClient(apps[0].url);
    expect((await client.finish('job', { name: 'a', ms: 0 })).status).toBe('completed');
    expect(await checkRevoking(apps[0], apps[1])).toEqual(ONLY_THE_SECOND);
    expect(await redis.client().call('ACL', 'LOG')).toEqual([]);
  });

  it('refuses a last round that is sent again after Redis has lost its keys', async () => {
    const client = taskClient((await shared()).url);
    const { requestState } = (await client.call('payReplayed', { text: 't' })).result;
    const finish = () => client.call('payReplayed', { text: 't' }, { requestState, inputResponses: ANSWER });
    expect((await finish()).text).toBe('t');
    await redis.client().flushall();
    expect((await finish()).error.message).toContain('has lost this requestState');
  });

  it('leaves a round good that a stalled Redis has made a 503', async () => {
    const client = taskClient((await shared()).url);
    const { requestState } = (await client.call('payReplayed', { text: 't' })).result;
    const finish = () => client.call('payReplayed', { text: 't' }, { requestState, inputResponses: ANSWER });
    redis.signal('SIGSTOP');
    const { status } = await finish().finally(() => redis.signal('SIGCONT'));
    let retried;
    await until(async () => (retried = await finish()).status !== 503);
    expect([status, retried.text]).toEqual([503, 't']);
  });

  it('warns of an eviction policy, and stores no task past maxmemory', async () => {
    await configure('maxmemory-policy', 'volatile-lru', 'noeviction');
    await configure('maxmemory', '1gb', '0');
    const { url, logged } = await shared();
    await until(() => logged('warn').includes('maxmemory-policy volatile-lru'));
    await configure('maxmemory-policy', 'noeviction', 'noeviction');
    await configure('maxmemory', '1', '0');
    expect((await taskClient(url).call('job', { name: 'a', ms: 0 })).status).toBe(503);
  });

  it("lets a light caller's task pass a heavy caller's queue", async () => {
    const { url } = await shared({ concurrency: 1 });
    const [max, ann] = ['max', 'ann'].map((user) => taskClient(url, as(user).headers));
    await max.begin('job', { name: 'first', ms: -1 });
    await until(() => happened.length);
    for (let count = 0; count < 5; count++) await max.begin('job', { name: 'max', ms: 0 });
    await ann.begin('job', { name: 'ann', ms: 0 });
    proceed();
    await until(() => happened.length === 7);
    expect(happened[1]).toBe('ann');
  });

  it('lets a task outlast the time that calls get at a shutdown', async () => {
    const prefix = redis.newPrefix();
    const worker = await shared({ prefix }, { shutdownTimeout: 0, taskShutdownTimeout: 10_000 });
    const client = taskClient((await shared({ prefix, concurrency: 0 })).url);
    const taskId = await client.begin('job', { name: 'a', ms: 500 });
    await until(() => happened.length);
    await worker.close();
    expect((await client.get(taskId)).status).toBe('completed');
  });
});

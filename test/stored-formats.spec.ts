import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { McpRegistry } from 'nest-mcp-server';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { SECRET, startApp } from './support/app.js';
import { accept } from './support/clients.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { taskClient } from './support/task-client.js';
import { resume } from './support/wire.js';

// What release 0.1.0 gave its client and wrote to Redis, with its clock set to 2100 so that none of it expires.
const { sessionId, states, tasks, commands } = JSON.parse(
  readFileSync('test/fixtures/stored-by-0.1.0.json', 'utf8'),
);
const headers = { 'x-user': 'ann' };

async function asks(_args, { elicitation, interactions, connection }) {
  const hold = await interactions.once('hold', () => 'held again');
  const { action } = await elicitation.form({ key: 'go', message: 'Go?' });
  return `${hold}, ${action}, ${connection.request.user.tenant}`;
}

function configure(app) {
  app.useGlobalGuards({
    canActivate(context) {
      const request = context.switchToHttp().getRequest();
      return !!(request.user = { id: request.headers['x-user'], tenant: 'acme' });
    },
  });
  const registry = app.get(McpRegistry);
  registry.addTool({ name: 'book' }, asks);
  registry.addTool({ name: 'asks', task: 'required', mrtrMode: 'replay' }, asks);
  for (const name of ['quick', 'fails', 'long'])
    registry.addTool({ name, task: 'required', annotations: { idempotentHint: true } }, () => 'done now');
}

describeWithRedis('what 0.1.0 stored', () => {
  const redis = useRedis();
  async function start() {
    const client = redis.client();
    await client.flushall();
    for (const command of commands) await client.call(...command);
    await client.zadd('mcp:default:sessions', Date.now(), sessionId);
    const runner = new BullMqTaskRunner({ connection: redis.url, context: 'user', lockDuration: 500 });
    return startApp({
      mcp: { store: redis.store('mcp'), tasks: runner, requestStateSecret: SECRET },
      configure,
    });
  }

  it('has sessions that open for their owner only', async () => {
    const { url } = await start();
    expect((await resume(url, sessionId, headers).request('ping')).result).toEqual({});
    expect((await resume(url, sessionId, { 'x-user': 'bob' }).request('ping')).status).toBe(404);
  });

  it('has request states that finish once, and used ones that stay used', async () => {
    const client = taskClient((await start()).url, headers);
    const finish = (requestState) =>
      client.call('book', undefined, { requestState, inputResponses: { go: accept() } });
    expect((await finish(states.open)).text).toBe('held by 0.1, accept, acme');
    for (const state of [states.open, states.used])
      expect((await finish(state)).error.message).toContain('used already');
  });

  it('has tasks in each state, which all come to their end', async () => {
    const client = taskClient((await start()).url, headers);
    await client.answer(tasks.input_required, await client.question(tasks.input_required), accept());
    const outcomes = {};
    for (const [state, taskId] of Object.entries(tasks)) {
      const { status, result } = await client.outcome(taskId);
      outcomes[state] = result?.content[0].text ?? status;
    }
    expect(outcomes).toEqual({
      completed: 'done by 0.1',
      failed: 'failed',
      cancelled: 'cancelled',
      input_required: 'held by 0.1, accept, acme',
      running: 'done now',
      queued: 'done now',
    });
  });
});

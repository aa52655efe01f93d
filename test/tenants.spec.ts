import { describe, expect, it } from '@jest/globals';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { afterThisTest } from './support/app.js';
import { accept } from './support/clients.js';
import { startProcess } from './support/processes.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { taskClient } from './support/task-client.js';

const PLACES = ['user', 'request', 'header', 'cls', 'scoped', 'storage'];

// The client repeats its tenant under a name that looks like a credential's.
const clientOf = ({ url }, tenant = 'acme') => taskClient(url, { 'x-tenant': tenant, 'x-any-key': tenant });
const outcomeOf = ({ result, error }) => result?.content[0].text ?? error.message;

async function asTasks(client, place) {
  const taskId = await client.begin('askingTask', { place });
  await client.answer(taskId, await client.question(taskId), accept({}));
  return [await client.finish('task', { place }), await client.outcome(taskId)].map(outcomeOf);
}

describe.each(['Express', 'Fastify'])('a tenant on %s', (ADAPTER) => {
  async function start(env) {
    const app = await startProcess('.build/test/apps/tenants/main.js', { ADAPTER, ...env });
    afterThisTest(() => app.stop());
    return app;
  }

  it('is the same for every kind of call in this process, wherever the app keeps it', async () => {
    const app = await start({ SCOPED_GUARD: '1' });
    for (const place of PLACES) {
      const rowsFor = async (tenant) => {
        const client = clientOf(app, tenant);
        const asked = async (name) => {
          const { requestState } = (await client.call(name, { place })).result;
          return (await client.call(name, { place }, { requestState, inputResponses: { go: accept({}) } }))
            .text;
        };
        const plain = (await client.call('plain', { place })).text;
        return [plain, await asked('continuation'), await asked('replay'), ...(await asTasks(client, place))];
      };
      expect(await Promise.all(['acme', 'globex'].map(rowsFor))).toEqual([
        Array(5).fill('acme 1,acme 2'),
        Array(5).fill('globex 1'),
      ]);
    }
  });

  describeWithRedis('on BullMQ', () => {
    const redis = useRedis();

    it("travels in the user with 'user', and fails the task from the request, a header, nestjs-cls or a scoped provider", async () => {
      const env = { CONTEXT: 'user', REDIS_URL: redis.url };
      const client = clientOf(await start(env));
      expect(await asTasks(client, 'user')).toEqual(Array(2).fill('acme 1,acme 2'));
      for (const place of ['request', 'header', 'cls'])
        expect(await asTasks(client, place)).toEqual(
          Array(2).fill(expect.stringContaining('tenant did not travel with this task')),
        );
      await expect(start({ ...env, SCOPED_GUARD: '1' })).rejects.toThrow('request-scoped provider');
    });

    it('travels from every place that the app captures', async () => {
      const client = clientOf(
        await start({ CONTEXT: 'everything', REDIS_URL: redis.url, SCOPED_GUARD: '1' }),
      );
      for (const place of PLACES)
        expect([place, ...(await asTasks(client, place))]).toEqual([place, 'acme 1,acme 2', 'acme 1,acme 2']);
    });
  });
});

it('needs to be told what travels', () => {
  expect(() => new BullMqTaskRunner({ connection: 'redis://127.0.0.1:1' } as any)).toThrow('needs a context');
});

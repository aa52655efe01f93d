import { spawn } from 'node:child_process';
import { expect, it } from '@jest/globals';
import { afterThisTest, until } from './support/app.js';
import { startProcess } from './support/processes.js';
import { describeWithRedis, useRedis } from './support/redis.js';
import { taskClient } from './support/task-client.js';

const APP = '.build/test/apps/jobs/main.js';
const TASKS = 1000;
const toolOf = (n) => (n % 2 ? 'charge' : 'sync');

describeWithRedis('workers in processes of their own', () => {
  const redis = useRedis();

  it('bring 1,000 tasks to an end though one is killed, and restart only what is idempotent', async () => {
    const env = (concurrency) => ({
      REDIS_URL: redis.url,
      RUNNER_OPTIONS: JSON.stringify({ concurrency, lockDuration: 3000 }),
    });
    const front = await startProcess(APP, env(0));
    afterThisTest(front.stop);
    const client = taskClient(front.url);
    const ids: string[] = [];
    for (let n = 0; n < TASKS; n++) ids.push(await client.begin(toolOf(n), { n }));
    const startWorker = () => {
      const worker = spawn(process.execPath, [APP], {
        env: { ...process.env, ...env(25), ROLE: 'worker' },
        stdio: 'inherit',
      });
      afterThisTest(() => worker.kill('SIGKILL'));
      return worker;
    };
    const counts = redis.client();
    const doomed = startWorker();
    await until(async () => (await counts.hlen('stored')) > 0.4 * TASKS, 30_000);
    doomed.kill('SIGKILL');
    const stored = await counts.hgetall('stored');
    startWorker();

    const outcomes: any[] = [];
    for (const taskId of ids) outcomes.push(await client.outcome(taskId));
    const [starts, steps] = [await counts.hgetall('starts'), await counts.hgetall('steps')];
    const tally = { failed: 0, restarted: 0 };
    for (const [n, { result, error }] of outcomes.entries()) {
      if (error)
        expect([toolOf(n), error.message]).toEqual([
          'charge',
          expect.stringContaining('It is not run again'),
        ]);
      else expect(result.content[0].text).toBe(`${n}`);
      if (toolOf(n) === 'charge') expect(Number(starts[n] ?? 0)).toBeLessThanOrEqual(1);
      if (stored[n]) expect(steps[n]).toBe('1');
      tally.failed += error ? 1 : 0;
      tally.restarted += starts[n] > 1 ? 1 : 0;
    }
    expect(Math.min(tally.failed, tally.restarted)).toBeGreaterThan(0);
    expect(tally.failed + tally.restarted).toBeLessThanOrEqual(25);
  }, 120_000);
});

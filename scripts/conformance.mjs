import { startProcess } from '../.build/test/support/processes.js';
import { hasRedis, startRedis } from '../.build/test/support/redis-server.js';
import { CORE_SCENARIOS, runScenarios, TASK_SCENARIOS } from './conformance-suite.mjs';

async function check(title, env, scenarios) {
  console.log(title);
  const server = await startProcess('.build/test/apps/conformance/main.js', env);
  if (!(await runScenarios(server.url, scenarios).finally(server.stop))) process.exitCode = 1;
}

const inProcess = process.argv.includes('--tasks-only')
  ? TASK_SCENARIOS
  : [...CORE_SCENARIOS, ...TASK_SCENARIOS];
await check('In one process', { REDIS_URL: '' }, inProcess);
if (hasRedis || process.env.REQUIRE_REDIS) {
  const redis = await startRedis();
  await check('Tasks on BullMQ', { REDIS_URL: redis.url }, TASK_SCENARIOS).finally(redis.remove);
} else console.log('redis-server is not installed, so the task scenarios on BullMQ are skipped.');

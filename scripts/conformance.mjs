import { startProcess } from '../.build/test/support/processes.js';
import { hasRedis, startRedis } from '../.build/test/support/redis-server.js';
import { freePort } from '../.build/test/support/ports.js';
import { signInFor, startSignInSample } from './sample-sign-in.mjs';
import {
  CORE_SCENARIOS,
  runAuthorizationScenarios,
  runScenarios,
  TASK_SCENARIOS,
} from './conformance-suite.mjs';

async function check(title, env, scenarios) {
  console.log(title);
  const server = await startProcess('.build/test/apps/conformance/main.js', env);
  if (!(await runScenarios(server.url, scenarios).finally(server.stop))) process.exitCode = 1;
}

async function checkSignIn() {
  console.log("The sample's authorization server");
  const { url, stop } = await startSignInSample();
  const port = await freePort();
  const registered = await fetch(`${url}/oauth/register`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      redirect_uris: [`http://127.0.0.1:${port}/callback`],
      token_endpoint_auth_method: 'none',
    }),
  });
  const { client_id: clientId } = await registered.json();
  const flags = ['--url', new URL(url).origin, '--client-id', clientId, '--resource', url, '--port', port];
  if (!(await runAuthorizationScenarios(flags, signInFor).finally(stop))) process.exitCode = 1;
}

await checkSignIn();
const inProcess = process.argv.includes('--tasks-only')
  ? TASK_SCENARIOS
  : [...CORE_SCENARIOS, ...TASK_SCENARIOS];
await check('In one process', { REDIS_URL: '' }, inProcess);
if (hasRedis || process.env.REQUIRE_REDIS) {
  const redis = await startRedis();
  await check('Tasks on BullMQ', { REDIS_URL: redis.url }, TASK_SCENARIOS).finally(redis.remove);
} else console.log('redis-server is not installed, so the task scenarios on BullMQ are skipped.');

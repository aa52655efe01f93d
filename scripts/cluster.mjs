// Three instances behind nginx: the conformance suite, then interactive calls while instances and Redis come and go.
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../.build/test/support/ports.js';
import { startProcess } from '../.build/test/support/processes.js';
import { startRedis } from '../.build/test/support/redis-server.js';
import { startBalancer } from './balancer.mjs';
import { CORE_SCENARIOS, runScenarios, TASK_SCENARIOS } from './conformance-suite.mjs';
import { converse, expectedOfAsk, inLanes, LOST_ANSWER, openClient } from './drive.mjs';
import { checkRedisFaults } from './redis-faults.mjs';

const CALLS = 10_000;
const LANES = 18;
const HANG = 20_000;
const KINDS = [
  ['session', 'ask'],
  ['stateless', 'ask'],
  ['stateless', 'askSuspended'],
];

const survivesFaults = await checkRedisFaults();
if (process.argv.includes('--faults-only')) process.exit(survivesFaults ? 0 : 1);

const redis = await startRedis();
const ports = [await freePort(), await freePort(), await freePort()];
const balancer = await startBalancer(ports);
const instances = [];
const launch = async (app, index) =>
  void (instances[index] = await startProcess(`.build/test/apps/${app}/main.js`, {
    PORT: ports[index],
    REDIS_URL: redis.url,
  }));
const launchAll = (app) => Promise.all(ports.map((_, index) => launch(app, index)));
const stopAll = () => Promise.all(instances.map(({ stop }) => stop()));

async function restart(index, signal) {
  await instances[index].stop(signal);
  await launch('workload', index);
}

const DISTURBANCES = {
  'rolling restart': async () => {
    for (const index of ports.keys()) await restart(index, 'SIGTERM');
  },
  'kill -9': () => restart(0, 'SIGKILL'),
  'Redis restart': async () => {
    await redis.stop();
    await sleep(1000);
    await redis.start();
  },
};

/** `right`, `WRONG`, `HUNG`, or the error that the caller saw. */
async function outcomeOf(client, tool, text) {
  const hang = new AbortController();
  const message = await Promise.race([
    converse(client, tool, { text }).catch(({ message }) => ({
      error: {
        message:
          (message === LOST_ANSWER ? message : undefined) ??
          /got 5\d\d/.exec(message)?.[0].replace('got', 'HTTP') ??
          (/got 200 .*"result"|got 4/s.test(message) ? `WRONG: ${message}` : 'The connection was cut'),
      },
    })),
    sleep(HANG, 'HUNG', { signal: hang.signal }),
  ]);
  hang.abort();
  if (message === 'HUNG') {
    // Or the client's next calls would wait behind this one.
    client.close();
    return message;
  }
  const { result, error } = message;
  if (error || result?.isError) return error?.message ?? result.content[0].text;
  if (!result) return 'The connection was cut';
  return result.content[0].text === expectedOfAsk(text) ? 'right' : 'WRONG';
}

async function disturbedRun() {
  const clients = await Promise.all(
    Array.from({ length: LANES }, (_, lane) => openClient(balancer.port, KINDS[lane % KINDS.length][0])),
  );
  const tally = new Map();
  let [phase, done, slowest] = ['calm', 0, 0];
  const disturbing = (async () => {
    for (const [order, [name, disturb]] of Object.entries(DISTURBANCES).entries()) {
      while (done < (CALLS * (1 + 3 * order)) / 10) await sleep(10);
      phase = name;
      await disturb();
    }
    return done;
  })();
  await inLanes(CALLS, LANES, async (index, lane) => {
    const startedAt = performance.now();
    const outcome = await outcomeOf(clients[lane], KINDS[lane % KINDS.length][1], `call ${index}`);
    slowest = Math.max(slowest, performance.now() - startedAt);
    const row = outcome === 'right' ? outcome : `${outcome} (${phase})`;
    tally.set(row, (tally.get(row) ?? 0) + 1);
    done++;
    // A user's pace, which also spreads the calls over the restarts.
    await sleep(outcome === 'right' ? 60 : 500);
  });
  const wasUnderLoad = (await disturbing) < CALLS;
  const afterwards = await Promise.all(
    clients.map((client, lane) => outcomeOf(client, KINDS[lane % KINDS.length][1], 'last')),
  );
  const recovered = afterwards.filter((outcome) => outcome === 'right').length;
  for (const [row, count] of tally) console.log(String(count).padStart(6), row);
  console.log(
    `The slowest call took ${Math.round(slowest)} ms. ${recovered} of ${LANES} clients go on, sessions included.`,
  );
  return (
    wasUnderLoad &&
    recovered === LANES &&
    ![...tally.keys()].some((row) => /^(WRONG|HUNG)|Session not found/.test(row))
  );
}

let isGood = false;
try {
  await launchAll('conformance');
  const conforms =
    process.argv.includes('--load-only') ||
    (await runScenarios(balancer.url, [...CORE_SCENARIOS, ...TASK_SCENARIOS]));
  await stopAll();
  await launchAll('workload');
  isGood = (await disturbedRun()) && conforms && survivesFaults;
} finally {
  await Promise.all([stopAll(), balancer.stop(), redis.remove()]);
}
console.log(isGood ? 'The cluster run passed' : 'The cluster run FAILED');
process.exit(isGood ? 0 : 1);

// Two instances on a Redis behind Sentinel, which is cut off, stalled, emptied and frozen while clients pay.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startProcess } from '../.build/test/support/processes.js';
import { startRedis } from '../.build/test/support/redis-server.js';
import { events, read, resume, session, stateless } from '../.build/test/support/wire.js';

const RECOVERY = 10_000;
const ANSWER = { action: 'accept', content: { word: 'yes' } };

/** Passes connections on, until `dropSilently` makes the open ones swallow everything, or `refuseFor` ends them. */
async function startRelay(target) {
  const pairs = [];
  let isRefusing = false;
  const server = createServer((near) => {
    if (isRefusing) return near.destroy();
    const far = connect(target, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from.on('error', () => {}).pipe(to);
    pairs.push(near, far);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    port: server.address().port,
    dropSilently: () => pairs.splice(0).forEach((socket) => socket.unpipe().resume()),
    async refuseFor(duration) {
      isRefusing = true;
      for (const socket of pairs.splice(0)) socket.destroy();
      await sleep(duration);
      isRefusing = false;
    },
  };
}

export async function checkRedisFaults() {
  const primary = await startRedis();
  const replica = await startRedis(`replicaof 127.0.0.1 ${primary.port}`);
  const sentinel = await startRedis(
    `sentinel monitor mcp 127.0.0.1 ${primary.port} 1\nsentinel down-after-milliseconds mcp 5000\nsentinel failover-timeout mcp 5000`,
    '--sentinel',
  );
  const relay = await startRelay(primary.port);
  const folder = mkdtempSync(join(tmpdir(), 'ledger-'));
  const env = {
    LEDGER: join(folder, 'ledger'),
    REDIS_URL: 'redis://127.0.0.1',
    REDIS_OPTIONS: JSON.stringify({
      name: 'mcp',
      sentinels: [{ host: '127.0.0.1', port: sentinel.port }],
      natMap: { [`127.0.0.1:${primary.port}`]: { host: '127.0.0.1', port: relay.port } },
    }),
  };
  const instances = await Promise.all(
    [0, 1].map(() => startProcess('.build/test/apps/workload/main.js', env)),
  );
  const urls = instances.map(({ url }) => url);
  const ledger = () => readFileSync(env.LEDGER, { encoding: 'utf8', flag: 'a+' }).split('\n').filter(Boolean);

  /** The steps whose request got 503, and was not sent again. */
  const refused = [];
  let count = 0;
  /** Begins on one instance and answers on the other. A last round that was not refused is sent a second time. */
  async function pay(kind) {
    const text = `call-${count++}`;
    const [first, second] = count % 2 ? urls : urls.toReversed();
    const note = (step, reply) => (reply.status === 503 && refused.push(`${text} ${step}`), reply);
    if (kind === 'session') {
      const client = await session(first);
      if (!client.sessionId) return false;
      const response = note(
        'hold',
        await client.open(
          'tools/call',
          { name: 'pay', arguments: { text } },
          { signal: AbortSignal.timeout(30_000) },
        ),
      );
      if (!response.ok) return (await read(response), false);
      const stream = events(response);
      note('charge', await resume(second, client.sessionId).answer(await stream.next(), ANSWER));
      const isPaid = (await stream.next())?.result?.content[0].text === text;
      return (await client.end(), isPaid);
    }
    const requestState = note('hold', await stateless(first).call(kind, { text })).result?.requestState;
    if (!requestState) return false;
    const finish = (url) =>
      stateless(url).call(kind, { text }, { requestState, inputResponses: { go: ANSWER } });
    const reply = note('charge', await finish(second));
    if (reply.status !== 503) await sleep(100).then(() => finish(first));
    return reply.text === text;
  }
  const KINDS = ['session', 'pay', 'payReplayed'];
  const works = async () =>
    (await Promise.all([...KINDS, ...KINDS].map((kind) => pay(kind).catch(() => false)))).every(Boolean);

  const [watcher, admin] = [sentinel, primary].map(({ url }) => new Redis(url).on('error', () => {}));
  /** Each resolves once Redis can be used again. */
  const faults = {
    'connections dropped silently': () => relay.dropSilently(),
    'a stall of 3 s': () => (primary.signal('SIGSTOP'), sleep(3000).then(() => primary.signal('SIGCONT'))),
    // Longer than a request waits for Redis, so that every kind gets 503.
    'connections refused for 15 s': () => relay.refuseFor(15_000),
    'all keys lost': () => admin.flushall(),
    'the primary frozen': async () => {
      primary.signal('SIGSTOP');
      while ((await watcher.call('SENTINEL', 'get-master-addr-by-name', 'mcp'))[1] !== `${replica.port}`)
        await sleep(50);
    },
  };

  let [isGood, isOver] = [true, false];
  try {
    while (!(await watcher.call('SENTINEL', 'replicas', 'mcp')).flat().includes('ok')) await sleep(200);
    const load = [...KINDS, ...KINDS, ...KINDS].map(async (kind) => {
      for (; ; await sleep(20)) {
        if (isOver) return;
        await pay(kind).catch(() => {});
      }
    });
    for (const [name, cause] of Object.entries(faults)) {
      await sleep(2000);
      await cause();
      const since = performance.now();
      const isBack = () => Promise.race([works(), sleep(1000, false)]);
      while (!(await isBack()) && performance.now() - since < 3 * RECOVERY) await sleep(100);
      const took = performance.now() - since;
      console.log(`${(took / 1000).toFixed(1).padStart(6)} s until service is back after ${name}`);
      isGood &&= took < RECOVERY;
    }
    isOver = true;
    await Promise.all(load);
    const marks = ledger();
    const distinct = new Set(marks);
    const [twice, late] = [marks.length - distinct.size, refused.filter((step) => distinct.has(step)).length];
    console.log(
      `${marks.length} side effects: ${twice} ran twice, and ${late} ran for one of the ${refused.length} requests that got 503`,
    );
    return isGood && twice === 0 && late === 0 && refused.length > 0;
  } finally {
    for (const client of [watcher, admin]) client.disconnect();
    await Promise.all([
      ...instances.map(({ stop }) => stop()),
      ...[primary, replica, sentinel].map(({ remove }) => remove()),
    ]);
    rmSync(folder, { recursive: true });
  }
}

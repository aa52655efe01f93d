// Mixed and hostile traffic against one server on loopback. Every loop is bounded, and so is the whole run.
import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { startProcess } from '../.build/test/support/processes.js';
import { call, converse, expectedOfAsk, inLanes, openClient, textOf } from './drive.mjs';
import { checkNoisyNeighbour } from './noisy-neighbour.mjs';

const CALLS = 200_000;
const STREAMS = 5000;
const LANES = 32;
const EXPIRY = 3000;
const servers = [];
process.on('exit', () => servers.forEach(({ child }) => child.kill('SIGKILL')));
setTimeout(() => assert.fail('The soak hangs'), 15 * 60_000).unref();

async function start(options, env) {
  const server = await startProcess('.build/test/apps/workload/main.js', {
    NODE_OPTIONS: '--expose-gc --max-old-space-size=400',
    MCP_OPTIONS: JSON.stringify(options),
    ...env,
  });
  servers.push(server);
  const port = Number(new URL(server.url).port);
  const observer = await openClient(port, 'stateless');
  return {
    ...server,
    port,
    observer,
    stats: async () => (await call(observer, 'stats'), JSON.parse(textOf(await call(observer, 'stats')))),
  };
}

/** A client that leaves at one of the points where it can. */
async function misbehave(port, index) {
  const phase = index % 8;
  if (phase < 2) {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.write(
      `POST /mcp HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n${phase ? 'content-length: 100\r\n\r\n{"jsonrpc"' : ''}`,
      () => socket.destroy(),
    );
    return;
  }
  const client = await openClient(port, phase % 2 ? 'session' : 'stateless');
  const leaveAtFirstByte = (send) => new Promise((resolve) => send(resolve).catch(resolve));
  const args = { text: 'left' };
  if (phase < 4)
    await leaveAtFirstByte((onData) => call(client, 'slow', args, { _meta: { progressToken: 1 } }, onData));
  else if (phase < 6) await leaveAtFirstByte((onData) => call(client, 'askSuspended', args, {}, onData));
  else await leaveAtFirstByte((onData) => listen(client, onData));
  client.close();
}

function listen(client, onData) {
  if (client.era === 'session') return client.connection(1).request('GET', client.headers, '', onData);
  return client.prepare(
    'subscriptions/listen',
    { notifications: { resourceSubscriptions: ['item://watched'] } },
    1,
  )(onData);
}

async function mix({ port }, calls) {
  const clients = await Promise.all(
    Array.from({ length: LANES }, (_, lane) => openClient(port, lane % 2 ? 'session' : 'stateless')),
  );
  const stalled = [];
  await inLanes(calls, LANES, async (index, lane) => {
    const text = `call ${index}`;
    const name = ['echo', 'echo', 'fail', 'echo', 'slow', 'ask', 'echo', 'askSuspended', 'echo'][index % 9];
    const { result } = await converse(clients[lane], name, { text });
    assert.equal(result?.content[0].text, name.startsWith('ask') ? expectedOfAsk(text) : text);
    if (index % 20 === 0) (await openClient(port, 'session')).close();
    if (index % 25 === 0) await misbehave(port, index / 25);
    if (index % 5000 === 0) {
      const reader = await openClient(port, 'stateless');
      stalled.push(reader);
      reader.connection().pause();
      call(reader, 'flood', {}, { _meta: { progressToken: 1 } }).catch(() => {});
    }
  });
  // Sessions and continuations expire, and then the claims on request states are swept.
  await sleep(2 * EXPIRY + 6000);
  for (const client of [...clients, ...stalled]) client.close();
  await sleep(500);
  return stalled.length;
}

async function checkMix() {
  const server = await start({
    sessionIdleTimeout: EXPIRY,
    continuationTimeout: EXPIRY,
    requestStateTtl: EXPIRY,
    maxSessions: 0,
    maxContinuations: 0,
  });
  let stalled = await mix(server, CALLS / 10);
  const warm = await server.stats();
  stalled += await mix(server, CALLS);
  const { heap, floodsEnded } = await server.stats();
  console.log(
    `${CALLS} calls each got their own reply, beside ${CALLS / 20} abandoned sessions, ${CALLS / 25} disconnects and ${floodsEnded} stalled readers`,
  );
  console.log(
    `Heap: ${(warm.heap / 2 ** 20).toFixed(1)} MB after warm-up, ${(heap / 2 ** 20).toFixed(1)} MB after expiry (${((heap / warm.heap - 1) * 100).toFixed(1)}%)`,
  );
  assert.deepEqual([floodsEnded, server.output().includes('ERROR')], [stalled, false], server.output());
  assert.ok(heap < warm.heap * 1.1);
}

async function checkBroadcast() {
  const { port, observer } = await start({ maxSessions: 0 });
  const clients = [];
  const arrivals = [];
  await inLanes(STREAMS, LANES, async (index) => {
    const client = await openClient(port, index % 2 ? 'session' : 'stateless');
    clients.push(client);
    if (client.era === 'session') await client.prepare('resources/subscribe', { uri: 'item://watched' })();
    client.connection().close();
    await new Promise((opened) =>
      arrivals.push(
        new Promise((arrived, failed) =>
          listen(client, (text) => (text.includes('resources/updated') ? arrived() : opened())).catch(failed),
        ),
      ),
    );
  });
  await call(observer, 'touch', { uri: 'item://watched' });
  console.log(`${(await Promise.all(arrivals)).length} open streams received a broadcast`);
  for (const client of clients) client.close();
}

async function checkGrowth() {
  const cost = async (server, count, work) => {
    await inLanes(count, 4, work);
    const before = await server.stats();
    const idle = (await server.stats()).cpu - before.cpu;
    await inLanes(count, 4, work);
    return ((await server.stats()).cpu - before.cpu - 2 * idle) / count;
  };
  const repeat = async (server, count, era, method, params) => {
    const sends = await Promise.all(
      [0, 1, 2, 3].map(async () => (await openClient(server.port, era)).prepare(method, params)),
    );
    return cost(server, count, (_index, lane) => sends[lane]());
  };
  const report = (what, small, large) =>
    console.log(`Ten times the ${what}: ${(large / small).toFixed(1)} times`);
  const [few, more] = [
    await start({ maxSessions: 0, pageSize: 5000 }, { EXTRA_TOOLS: '90' }),
    await start({ pageSize: 5000 }, { EXTRA_TOOLS: '990' }),
  ];
  const echo = ['tools/call', { name: 'echo', arguments: { text: 'a' } }];
  const order = (length) => [
    'tools/call',
    { name: 'order', arguments: { lines: Array.from({ length }, () => ({ sku: 'abc', quantity: 1 })) } },
  ];
  report(
    'tools (1,000), CPU of a call',
    await repeat(few, 30_000, 'stateless', ...echo),
    await repeat(more, 30_000, 'stateless', ...echo),
  );
  report(
    'tools (1,000), CPU of a list',
    await repeat(few, 5000, 'stateless', 'tools/list', {}),
    await repeat(more, 5000, 'stateless', 'tools/list', {}),
  );
  report(
    'arguments (50,000 objects), CPU of a call',
    await repeat(few, 1000, 'stateless', ...order(5000)),
    await repeat(few, 100, 'stateless', ...order(50_000)),
  );

  const addSessions = async (count) => {
    const before = await few.stats();
    await inLanes(count, LANES, async () => (await openClient(few.port, 'session')).close());
    await sleep(300);
    return {
      bytes: ((await few.stats()).heap - before.heap) / count,
      cpu: await repeat(few, 30_000, 'session', ...echo),
    };
  };
  const [first, second] = [await addSessions(1000), await addSessions(9000)];
  report('sessions (10,000), CPU of a call', first.cpu, second.cpu);
  console.log(`An idle session costs ${second.bytes.toFixed(0)} bytes`);
  assert.ok(second.bytes < 2048);
}

const checks = process.argv.includes('--noisy-only') ? [] : [checkMix, checkBroadcast, checkGrowth];
for (const check of [checkNoisyNeighbour, ...checks]) await check();
process.exit(0);

// One caller does all that it can to a server with default settings and a heap of 512 MB, while another works.
import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { STATELESS_META } from '../bench/load/client.js';
import { startProcess } from '../.build/test/support/processes.js';
import { call, converse, expectedOfAsk, inLanes, lastMessage, openClient, textOf } from './drive.mjs';

const LONGEST_PAUSE = 250;
/** Short, so that the run need not wait an hour for what is left to expire. */
const EXPIRY = 20_000;
const MB = 1024 * 1024;
const TASKS = {
  _meta: {
    'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
  },
};

const text = (length) => 'x'.repeat(length);
const message = (method, params, id = 1) => JSON.stringify({ jsonrpc: '2.0', id, method, params });

/** The ways to be noisy. What each opens stays open until it has done its worst. */
function noisesOf(port, identity, sockets) {
  const head = (extra, length) =>
    `POST /mcp HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n${identity}${extra}content-length: ${length}\r\n\r\n`;
  function request(method, params) {
    const body = message(method, { ...params, _meta: { ...STATELESS_META, ...params._meta } });
    const name = params.name ? `mcp-name: ${params.name}\r\n` : '';
    return Buffer.from(
      head(`mcp-protocol-version: 2026-07-28\r\nmcp-method: ${method}\r\n${name}`, body.length) + body,
    );
  }
  const tool = (name, args, more) => request('tools/call', { name, arguments: args, ...more });
  const listen = (uris) =>
    request('subscriptions/listen', { notifications: { resourceSubscriptions: uris } });
  const plain = (body, extra = '') => Buffer.from(head(extra, Buffer.byteLength(body)) + body);
  /** Sends it on connections of its own, and reads no more than the first bytes of each reply. */
  const flood = (count, lanes, bytes, { keeps = false, patience = 5000 } = {}) =>
    inLanes(count, lanes, async () => {
      const socket = connect(port, '127.0.0.1').on('error', () => {});
      socket.write(bytes);
      await new Promise((done) =>
        socket.once('readable', done).once('close', done).setTimeout(patience, done),
      );
      if (keeps) sockets.push(socket);
      else socket.resetAndDestroy();
    });
  async function inSession(body, count) {
    const client = await openClient(port, 'stateless', identity);
    const params = { protocolVersion: '2025-03-26', capabilities: {} };
    const id = /mcp-session-id: (\S+)/i.exec(
      (await client.post({ id: 1, method: 'initialize', params })).head,
    )?.[1];
    client.close();
    await flood(count, 4, plain(body, `mcp-session-id: ${id}\r\n`), { keeps: true });
  }
  const objects = (count) => Array.from({ length: count }, () => ({}));
  const batch = (make) => `[${Array.from({ length: 100 }, (_, index) => make(index)).join()}]`;
  const uris = (length) => Array.from({ length: 1000 }, (_, index) => `item://${index}${text(length)}`);
  const handshake = (capabilities) =>
    plain(message('initialize', { protocolVersion: '2025-11-25', capabilities }));
  const keeps = { keeps: true };
  return {
    'bodies of 8 MB of empty objects': () =>
      flood(16, 8, tool('free', { data: { items: objects(2_700_000) } })),
    'bodies just below the limits': async () => {
      await flood(24, 8, tool('free', { data: { items: objects(120_000) } }));
      await flood(24, 8, tool('echo', { text: text(8_000_000) }), keeps);
    },
    'bodies that never end': () =>
      flood(100, 20, tool('echo', { text: text(8_000_000) }).subarray(0, -1), { ...keeps, patience: 200 }),
    'long and odd texts': async () => {
      await inSession(message('resources/unsubscribe', { uri: `item://${'é '.repeat(50_000)}` }), 8);
      await inSession(
        batch(() => `{"jsonrpc":"2.0","id":1e30,"method":"ping","params":{"a":"${text(50_000)}"}}`),
        4,
      );
    },
    'batches of large results': () =>
      inSession(
        batch((id) => message('tools/call', { name: 'large', arguments: { length: 4 * MB } }, id)),
        4,
      ),
    'replies that it does not read': () => flood(100, 4, tool('large', { length: 8 * MB }), keeps),
    'listens with 1,000 URIs': async () => {
      await flood(8, 4, listen(uris(7000)), keeps);
      await flood(100, 8, listen(uris(0)), keeps);
    },
    'pipelined listens': () => flood(20, 4, Buffer.concat(Array(1000).fill(listen([])))),
    '11,000 streams': () => flood(11_000, 16, listen([]), keeps),
    '1,500 sessions, some of 64 KB': async () => {
      await flood(400, 8, handshake({ experimental: objects(20_000) }));
      await flood(1100, 8, handshake({}));
    },
    'continuations, large and many': async () => {
      await flood(100, 4, tool('askSuspended', { text: text(4 * MB) }));
      await flood(400, 8, tool('askSuspended', { text: 't' }));
    },
    'tasks, large and many': async () => {
      await flood(100, 4, tool('largeTask', { length: 8 * MB }, TASKS));
      await flood(11_000, 16, tool('largeTask', { length: 1 }, TASKS));
    },
  };
}

/** Resolves to how many rounds of a session's question, a continuation, a replay and a task it has made. */
async function workQuietly(port, isOver) {
  const identity = 'x-user: ann\r\n';
  const [inSession, client] = [
    await openClient(port, 'session', identity),
    await openClient(port, 'stateless', identity),
  ];
  let rounds = 0;
  for (; !isOver(); rounds++, await sleep(50)) {
    for (const [asker, name] of [
      [inSession, 'ask'],
      [client, 'ask'],
      [client, 'askSuspended'],
    ]) {
      const reply = await converse(asker, name, { text: 'quiet' });
      assert.equal(reply.result?.content[0].text, expectedOfAsk('quiet'), JSON.stringify(reply));
    }
    const { taskId } = lastMessage(await call(client, 'largeTask', { length: 3 }, TASKS)).result;
    let task;
    do task = lastMessage(await client.prepare('tasks/get', { taskId, ...TASKS })()).result;
    while (task.status === 'working');
    assert.equal(task.result.content[0].text, 'xxx');
  }
  return rounds;
}

export async function checkNoisyNeighbour() {
  const server = await startProcess('.build/test/apps/workload/main.js', {
    NODE_OPTIONS: '--expose-gc --max-old-space-size=512',
    KNOW_USERS: '1',
    MCP_OPTIONS: JSON.stringify({
      sessionIdleTimeout: EXPIRY,
      continuationTimeout: EXPIRY,
      requestStateTtl: EXPIRY,
      taskTtl: EXPIRY,
    }),
  });
  process.on('exit', () => server.child.kill('SIGKILL'));
  const port = Number(new URL(server.url).port);
  const observer = await openClient(port, 'stateless');
  const ask = async (name) => JSON.parse(textOf(await call(observer, name)));
  const before = { held: await ask('held'), ...(await ask('stats')) };
  await ask('longestPause');

  let [isOver, longest] = [false, 0];
  const quiet = workQuietly(port, () => isOver);
  for (const identity of ['', 'authorization: Bearer max\r\nx-user: max\r\n']) {
    const sockets = [];
    for (const [name, makeNoise] of Object.entries(noisesOf(port, identity, sockets))) {
      await makeNoise();
      // In slices, so that a pause is that of a request, and not of thousands of sockets that close at once.
      for (; sockets.length > 0; await sleep(20))
        for (const socket of sockets.splice(0, 100)) socket.resetAndDestroy();
      await sleep(200);
      const pause = await ask('longestPause');
      console.log(`${pause.toFixed(0).padStart(5)} ms  ${name}, ${identity ? 'with' : 'without'} a token`);
      longest = Math.max(longest, pause);
    }
  }
  isOver = true;
  console.log(
    `The second caller made ${await quiet} rounds without a failure. The longest pause was ${longest.toFixed(0)} ms.`,
  );
  await sleep(EXPIRY + 6000);
  const after = { held: await ask('held'), ...(await ask('stats')) };
  console.log(`Heap: ${(before.heap / MB).toFixed(1)} MB before, ${(after.heap / MB).toFixed(1)} MB after`);
  // What is left of the budget is the request that asks for it.
  assert.deepEqual({ ...after.held, memoryBytes: 0 }, { ...before.held, memoryBytes: 0 });
  assert.ok(after.held.memoryBytes - before.held.memoryBytes < 100);
  assert.ok(after.heap < before.heap + 10 * MB);
  assert.ok(longest < LONGEST_PAUSE);
}

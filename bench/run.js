// Usage: node bench/run.js [--all | --paths regexp] [--contenders regexp] [--rounds n] [--turn ms] [--warm ms]
// Without a flag it runs the headline paths. The results are printed, and kept in .build/bench for report.js.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { CONTENDERS } from './contenders.js';
import { prepareFixtures } from './fixtures.js';
import { BenchClient } from './load/client.js';
import { measureRound, summarize, warmUp } from './load/measure.js';
import { isPinned, pinLoad, startServer } from './load/server-process.js';
import { signIn } from './load/sign-in.js';
import { StdioClient } from './load/stdio-client.js';
import { PATHS } from './paths.js';

const CLIENTS = 16;
/** V8 optimizes by the number of calls, so a warm-up of a fixed time would flatter the fast servers. */
const WARM_CALLS = 40_000;
/** A new process has more to compile. */
const LONG_WARM_FACTOR = 4;
const SLOWER_PEERS = ['sdk2', 'fastmcp'];
const defaults = { paths: '', contenders: '.', rounds: '5', turn: '40', warm: '1500' };
const { values: flags } = parseArgs({
  options: {
    all: { type: 'boolean' },
    ...Object.fromEntries(
      Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
    ),
  },
});
const erasOf = (path) =>
  (path.eras ?? ['stateless', 'session']).filter((era) =>
    new RegExp(flags.paths).test(`${path.name}, ${era}`),
  );
const paths = PATHS.filter(
  (path) => (flags.all || flags.paths || path.isHeadline) && erasOf(path).length > 0,
);
const fixtures = await prepareFixtures(paths);
pinLoad();

/** Every adapter runs the small call. The other paths take the default adapter, and the fastest unless they are an app's. */
function contendersOf(path, era) {
  const isOfApp = path.server || path.isBoot || path.profile?.stdio || path.beside;
  const isBrief = !flags.all && !flags.paths;
  const adapters =
    path.hasBare && !isBrief ? ['express', 'fastify', 'node'] : isOfApp ? ['express'] : ['express', 'node'];
  const chosen = CONTENDERS.filter(({ name, eras, adapter, isLimit, isPeer, isBare }) => {
    if (!new RegExp(flags.contenders).test(name) || !eras.includes(era)) return false;
    if (isPeer) return (path.peers?.includes(name) ?? true) && !(isBrief && SLOWER_PEERS.includes(name));
    return isBare ? path.hasBare : adapters.includes(adapter) && (!isLimit || path.hasLimit);
  });
  return path.beside
    ? chosen.flatMap((one) => [one, { ...one, name: 'beside', profile: path.beside }])
    : chosen;
}

const running = new Map();

/** A server with the plain profile serves every path that has it. */
async function serverFor(path, { name, file, adapter, isOurs, profile: own }) {
  const profile = { ...path.profile, ...(isOurs && path.ours), ...own };
  const isPlain = Object.keys(profile).length === 0;
  const key = isPlain ? name : `${name} for this path`;
  const isNew = !running.has(key);
  if (isNew)
    running.set(
      key,
      await startServer(path.server ?? file, { ...fixtures.profile, ...profile, adapter, contender: file }),
    );
  return { server: running.get(key), isNew };
}

async function stopServers(isWanted = () => false) {
  for (const [key, server] of running) {
    if (isWanted(key)) continue;
    running.delete(key);
    await server.stop();
  }
}

async function connect(path, era, contender, server, count = path.clients ?? CLIENTS) {
  const issued = contender.isOurs && path.ours?.signIn && (await signIn(server.port));
  const token = issued || (path.server && fixtures.appToken) || (path.profile?.jwt && fixtures.token);
  const headers = token ? `authorization: Bearer ${token}\r\n` : '';
  const pipe = path.profile?.stdio && new StdioClient(server.child, era);
  const clients = Array.from({ length: count }, () => pipe || new BenchClient(server.port, era, headers));
  if (era === 'session' && !contender.isLimit && !contender.isBare && !path.isBare)
    await Promise.all([...new Set(clients)].map((client) => client.initialize()));
  return { clients, workers: await path.start(clients, contender) };
}

/** `round` measures every entry once. */
async function repeat(entries, count, round) {
  const rounds = [];
  while (rounds.length < count) rounds.push(await round());
  return Object.fromEntries(
    entries.map(({ name }, index) => [name, summarize(rounds.map((results) => results[index]))]),
  );
}

async function compare(path, era) {
  const entries = [];
  for (const contender of contendersOf(path, era)) {
    const { server, isNew } = await serverFor(path, contender);
    const { clients, workers } = await connect(path, era, contender, server);
    const longestWarm = Number(flags.warm) * (isNew ? (path.warmFactor ?? LONG_WARM_FACTOR) : 1);
    entries.push({ name: contender.name, server, clients, workers, longestWarm });
  }
  await warmUp(entries, WARM_CALLS);
  const round = () => measureRound(entries, Number(flags.turn));
  const results = await repeat(entries, Number(flags.rounds) * (path.roundsFactor ?? 1), round);
  for (const client of entries.flatMap(({ clients }) => clients)) client.close();
  return results;
}

/** From the start of the process to the reply to its first call. */
async function measureBoot(path, era, contender) {
  const start = performance.now();
  const server = await startServer(contender.file, { ...path.profile, adapter: contender.adapter });
  const { clients, workers } = await connect(path, era, contender, server, 1);
  await workers[0]();
  const [elapsed, { cpu, rss }] = [performance.now() - start, await server.usage()];
  clients[0].close();
  await server.stop();
  return { cpu, rate: 1000 / elapsed, p99: elapsed, rss: rss / 2 ** 20 };
}

function compareBoots(path, era) {
  const contenders = contendersOf(path, era);
  return repeat(contenders, Number(flags.rounds), async () => {
    const results = [];
    for (const contender of contenders) results.push(await measureBoot(path, era, contender));
    return results;
  });
}

function print(title, results) {
  console.log(`\n${title}`);
  const best = Math.min(
    ...Object.entries(results).flatMap(([name, { cpu }]) => (name.startsWith('ours') ? cpu : [])),
  );
  for (const [name, { cpu, spread, rate, p99, rss }] of Object.entries(results)) {
    const figure = (value, width, digits = 0) => value.toFixed(digits).padStart(width);
    console.log(
      `  ${name.padEnd(13)}${figure(cpu, 8)} µs ±${figure(spread * 50, 2)}%${figure(cpu / best, 8, 2)}×${figure(rate, 7)} calls/s  p99 ${figure(p99, 6, 1)} ms${figure(rss, 6)} MB`,
    );
  }
}

const machine = `Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`;
const rows = [];
console.log(`${machine}, ${isPinned ? 'pinned' : 'not pinned'}`);
try {
  for (const path of paths) {
    for (const era of erasOf(path)) {
      const results = await (path.isBoot ? compareBoots : compare)(path, era);
      print(`${path.name}, ${era}`, results);
      rows.push({ path: path.name, era, results });
      if (path.profile?.stdio || path.profile?.fresh) await stopServers((key) => !key.endsWith('path'));
    }
    await stopServers((key) => !key.endsWith('path'));
  }
} finally {
  await Promise.all([stopServers(), fixtures.close()]);
  mkdirSync('.build/bench', { recursive: true });
  // A run of some paths replaces only their rows.
  const file = '.build/bench/results.json';
  const known = [...rows, ...(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).rows : [])];
  const merged = PATHS.flatMap(({ name }) =>
    ['stateless', 'session'].flatMap(
      (era) => known.find((row) => row.path === name && row.era === era) ?? [],
    ),
  );
  writeFileSync(file, JSON.stringify({ machine, rows: merged }));
}

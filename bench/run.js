// Usage: node bench/run.js [--paths regexp] [--contenders regexp] [--rounds n] [--slice ms] [--warm ms]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { CONTENDERS } from './contenders.js';
import { BenchClient } from './load/client.js';
import { measure, summarize } from './load/measure.js';
import { isPinned, startServer } from './load/server-process.js';
import { PATHS } from './paths.js';

const CONNECTIONS = 16;
const defaults = { paths: '.', contenders: '.', rounds: '7', slice: '400', warm: '2000' };
const { values: flags } = parseArgs({
  options: Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
  ),
});

/** Measures one path in one era. The contenders take turns, so that a slow moment of the machine hits them all. */
async function compare(path, era) {
  const contenders = CONTENDERS.filter(
    ({ name, eras, isLimit }) =>
      new RegExp(flags.contenders).test(name) && eras.includes(era) && (!isLimit || path.hasLimit),
  );
  const entries = [];
  for (const contender of contenders) {
    const server = await startServer(contender.file, { ...path.profile, adapter: contender.adapter });
    const clients = Array.from({ length: CONNECTIONS }, () => new BenchClient(server.port, era));
    if (era === 'session' && !contender.isLimit)
      await Promise.all(clients.map((client) => client.initialize()));
    const workers = clients.map((client) => path.start(client, contender));
    await measure(server, workers, Number(flags.warm));
    entries.push({ contender, server, clients, workers, rounds: [] });
  }
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const { server, workers, rounds } of entries)
      rounds.push(await measure(server, workers, Number(flags.slice)));
  }
  for (const { server, clients } of entries) {
    for (const client of clients) client.close();
    await server.stop();
  }
  return Object.fromEntries(entries.map(({ contender, rounds }) => [contender.name, summarize(rounds)]));
}

console.log(`Node ${process.version}, ${cpus()[0].model}, ${isPinned ? 'pinned' : 'not pinned'}`);
for (const path of PATHS) {
  for (const era of ['stateless', 'session']) {
    if (!new RegExp(flags.paths).test(`${path.name}, ${era}`)) continue;
    const results = await compare(path, era);
    console.log(`\n${path.name}, ${era}`);
    for (const [name, { cpu, spread, rate, p99, rss }] of Object.entries(results)) {
      const ratio = cpu / Object.values(results)[0].cpu;
      console.log(
        `  ${name.padEnd(14)}${cpu.toFixed(0).padStart(7)} µs ±${(spread * 50).toFixed(0).padStart(2)}%${ratio.toFixed(2).padStart(8)}×${rate.toFixed(0).padStart(8)} calls/s  p99 ${p99.toFixed(1).padStart(6)} ms${rss.toFixed(0).padStart(6)} MB`,
      );
    }
  }
}

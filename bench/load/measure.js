const TURNS = 6;
const WARM_TURN = 250;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Runs each worker in a loop for about `duration` ms. */
async function drive(workers, duration) {
  const latencies = [];
  const start = performance.now();
  await Promise.all(
    workers.map(async (work) => {
      for (let now = performance.now(); now - start < duration;) {
        await work();
        latencies.push(-now + (now = performance.now()));
      }
    }),
  );
  return { latencies, elapsed: performance.now() - start };
}

/** In turns: a server that idled would close its connections, and V8 would compile its code anew for the next ones. */
export async function warmUp(entries, calls) {
  const states = entries.map(({ workers, longestWarm }) => ({ workers, time: longestWarm, calls }));
  const isCold = ({ time, calls }) => time > 0 && calls > 0;
  while (states.some(isCold))
    for (const state of states) {
      const { latencies, elapsed } = await drive(state.workers, isCold(state) ? WARM_TURN : 1);
      state.time -= elapsed;
      state.calls -= latencies.length;
    }
}

/**
 * One round, in which the contenders take short turns, so that a slow moment of the machine hits them all.
 * CPU is read around the whole round, which counts the garbage that a server collects after its turn.
 */
export async function measureRound(entries, turn) {
  const usages = () => Promise.all(entries.map(({ server }) => server.usage()));
  const turns = entries.map(() => []);
  const before = await usages();
  for (let count = 0; count < TURNS; count++)
    for (const [index, { workers }] of entries.entries()) turns[index].push(await drive(workers, turn));
  return (await usages()).map(({ cpu, rss }, index) => {
    const latencies = turns[index].flatMap((one) => one.latencies).toSorted((a, b) => a - b);
    return {
      cpu: (cpu - before[index].cpu) / latencies.length,
      rate: (latencies.length / turns[index].reduce((sum, { elapsed }) => sum + elapsed, 0)) * 1000,
      p99: latencies[Math.floor(latencies.length * 0.99)],
      rss: rss / 2 ** 20,
    };
  });
}

/** The medians of several rounds. `spread` is the interquartile range of CPU as a share of its median. */
export function summarize(rounds) {
  const of = (key) => median(rounds.map((round) => round[key]));
  const cpus = rounds.map(({ cpu }) => cpu).toSorted((a, b) => a - b);
  const quarter = Math.floor(cpus.length / 4);
  return {
    cpu: of('cpu'),
    spread: (cpus.at(-1 - quarter) - cpus[quarter]) / of('cpu'),
    rate: of('rate'),
    p99: of('p99'),
    rss: of('rss'),
  };
}

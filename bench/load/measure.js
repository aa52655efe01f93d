export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Runs each worker in a loop for about `duration` ms. */
export async function measure(server, workers, duration) {
  const latencies = [];
  const before = await server.usage();
  const start = performance.now();
  await Promise.all(
    workers.map(async (work) => {
      for (let now = performance.now(); now - start < duration;) {
        await work();
        latencies.push(-now + (now = performance.now()));
      }
    }),
  );
  const elapsed = performance.now() - start;
  const after = await server.usage();
  return {
    cpu: (after.cpu - before.cpu) / latencies.length,
    rate: (latencies.length / elapsed) * 1000,
    p99: latencies.toSorted((a, b) => a - b)[Math.floor(latencies.length * 0.99)],
    rss: after.rss / 2 ** 20,
  };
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

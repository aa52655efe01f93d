// Lets the runner read this process's CPU time and memory.
process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpu: user + system, rss: process.memoryUsage.rss() });
});
process.on('disconnect', () => process.exit());

export const ready = (server) => process.send({ port: server?.address().port });

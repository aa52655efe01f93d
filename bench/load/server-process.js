import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';

// The load gets one core and the servers another. Without that, runs of one server differ by a third.
export const isPinned = availableParallelism() > 1 && spawnSync('taskset', ['--version']).status === 0;
export const pinLoad = () => isPinned && spawnSync('taskset', ['-apc', '0', String(process.pid)]);

export async function startServer(file, profile) {
  const command = [
    ...(isPinned ? ['taskset', '-c', '1'] : []),
    process.execPath,
    // A server idles during the others' turns, and V8 would use the lull to throw its optimized code away.
    '--no-memory-reducer',
    ...(process.env.SERVER_FLAGS?.split(' ') ?? []),
    fileURLToPath(new URL(`../servers/${file}.js`, import.meta.url)),
  ];
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, NODE_ENV: 'production', PROFILE: JSON.stringify(profile) },
    stdio: [profile.stdio ? 'pipe' : 'ignore', profile.stdio ? 'pipe' : 'ignore', 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');
  const next = async () =>
    (
      await Promise.race([
        once(child, 'message'),
        exited.then(() => Promise.reject(new Error(`${file} exited`))),
      ])
    )[0];
  const { port } = await next();
  return {
    port,
    child,
    usage: () => (child.send('usage'), next()),
    stop: () => (child.disconnect(), exited),
  };
}

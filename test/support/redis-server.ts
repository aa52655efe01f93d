import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports.js';

/** `valkey-server`, or its path, runs the same tests on Valkey. */
const PROGRAM = process.env.REDIS_SERVER ?? 'redis-server';
export const hasRedis = spawnSync(PROGRAM, ['--version']).status === 0;

/** A real Redis on a free loopback port. What it holds survives `stop` and `start`. */
export async function startRedis(configuration = '', ...mode: string[]) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'redis-'));
  writeFileSync(join(folder, 'conf'), configuration);
  const flags = [
    join(folder, 'conf'),
    ...mode,
    '--port',
    `${port}`,
    '--bind',
    '127.0.0.1',
    '--dir',
    folder,
    '--appendonly',
    'yes',
    '--save',
    '',
  ];
  let child, exited;
  const start = () =>
    new Promise<void>((resolve, reject) => {
      child = spawn(PROGRAM, flags, { stdio: ['ignore', 'pipe', 'inherit'] });
      exited = once(child, 'exit');
      child.stdout.on('data', (chunk) => /Ready to accept|\+monitor/.test(String(chunk)) && resolve());
      exited.then(() => reject(new Error('redis-server exited')), reject);
    });
  const stop = async () => void (child.kill('SIGCONT'), child.kill(), await exited);
  await start();
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    start,
    stop,
    signal: (name) => child.kill(name),
    remove: () => stop().then(() => rmSync(folder, { recursive: true })),
  };
}

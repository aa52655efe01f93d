import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Starts a Node program that prints its URL, and resolves once it has. */
export async function startProcess(file: string, env = {}) {
  const child = spawn(process.execPath, [file], {
    env: { ...process.env, PORT: '0', NO_COLOR: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  const exited = once(child, 'exit');
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        const found = /http:\/\/127\.0\.0\.1:\d+\S*(?=\s)/.exec((output += chunk));
        if (found) resolve(found[0]);
      });
    }
    void exited.then(() => reject(new Error(`${file} exited:\n${output}`)));
  });
  const stop = async (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), exited);
  return { url, child, stop, output: () => output };
}

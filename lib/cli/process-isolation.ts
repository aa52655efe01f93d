import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';
import { Readable } from 'node:stream';
import type { ToolResult } from '../results/content.js';
import { CommandRun } from './command-run.js';

/** Stops the code that called `process.exit`. */
class ExitSignal extends Error {}

export const NO_TERMINAL =
  'The command asks for input on the terminal, and an MCP call has none. Give the answer as an argument.';

const storage = new AsyncLocalStorage<CommandRun>();
let isInstalled = false;
let runCount = 0;
let serverExitCode: typeof process.exitCode;

export const currentRun = (): CommandRun | undefined => storage.getStore();

/** `process.exitCode` cannot be intercepted, so it is read and put back after each piece of work. */
function collectExitCode(): void {
  if (process.exitCode === serverExitCode) return;
  const run = currentRun();
  if (!run) return void (serverExitCode = process.exitCode);
  run.exitCode = Number(process.exitCode ?? 0);
  process.exitCode = serverExitCode;
}

const exitCodeWatch = createHook({ after: collectExitCode });

/** Runs a command as if it had the process to itself: its output, exit code and stdin are its own. */
export function runIsolated(
  work: (run: CommandRun) => Promise<void>,
  signal: AbortSignal,
): Promise<ToolResult> {
  if (!isInstalled) install();
  if (runCount++ === 0) {
    serverExitCode = process.exitCode;
    exitCodeWatch.enable();
  }
  const run = new CommandRun();
  signal.addEventListener('abort', () => run.fail(signal.reason));
  // In a turn of its own, so that what it does before its first await is seen as its own too.
  storage.run(run, () =>
    setImmediate(() => {
      void work(run)
        .then(
          () => run.end(),
          (error: unknown) => run.fail(error),
        )
        .finally(() => --runCount === 0 && exitCodeWatch.disable());
    }),
  );
  return run.result;
}

function install(): void {
  isInstalled = true;
  captureOutput('stdout');
  captureOutput('stderr');
  captureExit();
  captureInput();
  // For `import { exit } from 'node:process'`.
  syncBuiltinESMExports();
}

function captureOutput(name: 'stdout' | 'stderr'): void {
  const stream = process[name];
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const run = currentRun();
    if (!run || run.isOver) return write(chunk, ...rest);
    run.print(
      name,
      typeof chunk === 'string'
        ? Buffer.from(chunk, rest.find((arg) => typeof arg === 'string') as BufferEncoding)
        : Buffer.from(chunk),
    );
    const done = rest.find((arg) => typeof arg === 'function');
    if (done) process.nextTick(done);
    return true;
  };
}

function captureExit(): void {
  const exit = process.exit.bind(process);
  process.exit = (code) => {
    const run = currentRun();
    if (!run) return code === undefined ? exit() : exit(code);
    collectExitCode();
    run.end(code == null ? undefined : Number(code));
    throw new ExitSignal('The command has exited');
  };
  // From a timer or an event, the signal has no caller to catch it. Any other error is left as fatal as it was.
  process.on('uncaughtException', function ignoreExitSignal(error) {
    if (error instanceof ExitSignal || process.listenerCount('uncaughtException') > 1) return;
    process.off('uncaughtException', ignoreExitSignal);
    storage.exit(() =>
      process.nextTick(() => {
        throw error;
      }),
    );
  });
}

function captureInput(): void {
  const real = Object.getOwnPropertyDescriptor(process, 'stdin')!;
  const standIn = (run: CommandRun): Readable => new Readable({ read: () => run.fail(NO_TERMINAL) });
  Object.defineProperty(process, 'stdin', {
    ...real,
    get: (): unknown => {
      const run = currentRun();
      return run ? standIn(run) : real.get!.call(process);
    },
  });
}

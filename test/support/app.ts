import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { McpModule } from 'nest-mcp-server';

export const SECRET = 'a-test-secret-of-more-than-32-characters';

/** Boots a real Nest app on a free loopback port. `mcp: null` leaves the import of McpModule to the caller. */
export async function createApp({
  mcp = {},
  imports = [],
  port = 0,
  adapter,
  configure,
  customize = (builder) => builder,
  ...metadata
}: any = {}) {
  const logs: { level: string; text: string }[] = [];
  const record =
    (level) =>
    (...parts) =>
      void logs.push({ level, text: parts.join('\n') });
  const logger = { log: record('log'), warn: record('warn'), error: record('error') };
  const builder = Test.createTestingModule({
    imports: [...(mcp ? [McpModule.forRoot(mcp)] : []), ...imports],
    ...metadata,
  });
  const module = await customize(builder).setLogger(logger).compile();
  const app = adapter
    ? module.createNestApplication(adapter(), { logger })
    : module.createNestApplication({ logger });
  await configure?.(app);
  await app.listen(port, '127.0.0.1');
  const origin = await app.getUrl();
  const close = async () => {
    const closing = app.close();
    // Clients of a test keep idle connections, and may reconnect a stream.
    const timer = setInterval(
      () => app.getHttpServer().listening || app.getHttpServer().closeAllConnections(),
      20,
    );
    await closing.finally(() => clearInterval(timer));
  };
  const logged = (level) =>
    logs
      .filter((entry) => entry.level === level)
      .map(({ text }) => text)
      .join('\n');
  return { app, origin, url: `${origin}/mcp`, logs, logged, close };
}

const cleanups: (() => unknown)[] = [];
export const afterThisTest = (cleanup) => void cleanups.push(cleanup);
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).toReversed()) await cleanup();
});

/** An app for one test. */
export async function startApp(options?) {
  const started = await createApp(options);
  afterThisTest(started.close);
  return started;
}

/** An app for a whole describe block. */
export function useApp(options) {
  const started = {} as Awaited<ReturnType<typeof createApp>>;
  beforeAll(
    async () =>
      void Object.assign(started, await createApp(typeof options === 'function' ? options() : options)),
  );
  afterAll(() => started.close());
  return started;
}

export async function bootError(options): Promise<string> {
  try {
    await startApp(options);
  } catch (error) {
    return error.message;
  }
  throw new Error('The app booted');
}

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export async function until(condition: () => unknown, patience = 10_000) {
  const deadline = Date.now() + patience;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Still false: ${condition}`);
    await sleep(5);
  }
}

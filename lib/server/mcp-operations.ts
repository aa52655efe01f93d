import type { McpServer } from './mcp-server.js';

/** Whether this instance can serve. */
export interface McpHealth {
  /** `down` if any server of the app has a problem. */
  readonly status: 'up' | 'down';
  /** What is wrong, for an operator to read. */
  readonly problems: string[];
}

/** What an operator does to the app's running servers. */
export class McpOperations {
  readonly #servers: Iterable<McpServer>;

  /** @internal */
  constructor(servers: Iterable<McpServer>) {
    this.#servers = servers;
  }

  /**
   * Ends a caller's sessions, streams, calls, continuations and tasks, on every instance. Give a user's id, a token's
   * subject or `connection.principal`. It is your guards that keep the caller from starting again.
   */
  async revoke(principal: string | number): Promise<void> {
    if (principal === '' || principal == null) throw new TypeError('revoke needs a principal');
    for (const server of this.#servers)
      for (const named of server.access.principalsNamed(String(principal))) await server.revoke(named);
  }

  /** For a readiness check. It never throws. */
  async health(): Promise<McpHealth> {
    const problems = (await Promise.all([...this.#servers].map(problemsOf))).flat();
    return { status: problems.length > 0 ? 'down' : 'up', problems };
  }
}

async function problemsOf(server: McpServer): Promise<string[]> {
  const { handle } = server;
  if (server.isClosing) return [`${handle.id}: the server is shutting down`];
  const checks = {
    'the store': handle.count('sessions').then(() => server.isListening()),
    'the task runner': handle.count('tasks').then(() => true),
  };
  const failed = Object.entries(checks).map(async ([part, check]) =>
    (await check.catch(() => false)) ? [] : [`${handle.id}: ${part} is not available`],
  );
  return (await Promise.all(failed)).flat();
}

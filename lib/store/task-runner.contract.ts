import type { IncomingHttpHeaders } from 'node:http';

/** What changes about a task. `revision` counts its changes. */
export interface McpTaskRecord {
  /** Starts at 0. */
  readonly revision: number;
  /** Milliseconds since the epoch. The whole task is gone then. */
  readonly expiresAt: number;
  /** Set when it is written for a task that has ended. */
  readonly isOver?: boolean;
  /** Opaque to the runner. */
  readonly json: string;
}

/** One run of a task's method. A task has another after each round of answers. */
export interface McpTaskJob {
  /** Unguessable. */
  readonly taskId: string;
  /** Counts the runs of the task, from 0. */
  readonly run: number;
  /** Its caller's `connection.account`. A runner with few workers takes turns among accounts. */
  readonly account?: string;
}

/** What a runner calls. */
export interface McpTaskHandlers {
  /** Never rejects. It is called again for a job whose worker died. */
  work(job: McpTaskJob): Promise<void>;
  /** Told on every instance of each change to a task. */
  onChange(taskId: string): void;
}

/** The tasks of one server: their records and their queue. It knows nothing of what the records mean, and throws `McpUnavailableException` while it is down. */
export interface McpTaskBackend {
  /** Called once the app has started. */
  start(handlers: McpTaskHandlers): Promise<void>;
  /** With `cap` tasks stored, it evicts one of an account that has more than this one would, or else refuses. */
  create(
    taskId: string,
    payload: string,
    state: McpTaskRecord,
    cap: number,
    account: string,
  ): Promise<{ created: boolean; evicted?: string }>;
  /** Removes a task, and tells `onChange`. */
  remove(taskId: string): Promise<void>;
  /** The ids of all stored tasks. */
  list(): Promise<string[]>;
  /** How many tasks are stored, and how many jobs wait for a worker. */
  count(): Promise<{ stored: number; queued: number }>;
  /** What `create` was given. */
  readPayload(taskId: string): Promise<string | undefined>;
  /** What `create` or `replace` last stored. */
  readState(taskId: string): Promise<McpTaskRecord | undefined>;
  /** Stores the state if it directly follows the stored one. */
  replace(taskId: string, state: McpTaskRecord): Promise<boolean>;
  /** A job that is waiting or running already is not added again. */
  enqueue(job: McpTaskJob): Promise<void>;
  /** Takes no more jobs. */
  stop(): void;
  /** Called when the running jobs have ended. */
  close(): Promise<void>;
}

/** The adapter's request, with whatever the app has put on it. */
export type McpTaskRequest = { headers: IncomingHttpHeaders } & Record<string, unknown>;

/** What of its caller a task takes to another process. */
export interface McpTaskContext<Saved = unknown, Request = McpTaskRequest> {
  /** Runs in the call that makes the task, after its guards. What it returns is stored whole, and encrypted. */
  capture(request: Request): Saved | Promise<Saved>;
  /** Puts that back on the worker's request or into its async context, and returns what `run` gives. */
  restore(saved: Saved, request: Request, run: () => Promise<unknown>): unknown;
}

/** Where tasks are kept and run. `nest-mcp-server/bullmq` has the one for production. */
export interface McpTaskRunner {
  /** Whether other processes see the same tasks. */
  readonly isShared: boolean;
  /** A shared runner must have it. `user` keeps `request.user` and `request.auth`. */
  readonly context?: McpTaskContext<unknown, unknown> | 'user';
  /** Called once for each server, at boot. */
  open(serverId: string): McpTaskBackend;
}

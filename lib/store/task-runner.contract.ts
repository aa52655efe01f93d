/** What changes about a task. `revision` counts its changes. */
export interface McpTaskRecord {
  /** Starts at 0. */
  readonly revision: number;
  /** Milliseconds since the epoch. The whole task is gone then. */
  readonly expiresAt: number;
  /** Opaque to the runner. */
  readonly json: string;
}

/** One run of a task's method. A task has another after each round of answers. */
export interface McpTaskJob {
  /** Unguessable. */
  readonly taskId: string;
  /** Counts the runs of the task, from 0. */
  readonly run: number;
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
  /** False if `cap` tasks are stored already; zero or less means unlimited. */
  create(taskId: string, payload: string, state: McpTaskRecord, cap: number): Promise<boolean>;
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

/** Where tasks are kept and run. `nest-mcp-server/bullmq` has the one for production. */
export interface McpTaskRunner {
  /** Whether other processes see the same tasks. */
  readonly isShared: boolean;
  /** Called once for each server, at boot. */
  open(serverId: string): McpTaskBackend;
}

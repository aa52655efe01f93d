/** What changes about a task. `revision` counts its changes. */
export interface StoredState {
  readonly revision: number;
  readonly expiresAt: number;
  readonly json: string;
}

/** One run of a task's method. A task has another after each round of answers. */
export interface TaskJob {
  readonly taskId: string;
  readonly run: number;
}

/** What a runner calls. */
export interface TaskHandlers {
  /** Never rejects. It is called again for a job whose worker died. */
  work(job: TaskJob): Promise<void>;
  /** Told on every instance of each change to a task. */
  onChange(taskId: string): void;
}

/** The tasks of one server: their records and their queue. It knows nothing of what the records mean. */
export interface TaskBackend {
  start(handlers: TaskHandlers): Promise<void>;
  /** False if `cap` tasks are stored already; zero or less means unlimited. */
  create(taskId: string, order: string, state: StoredState, cap: number): Promise<boolean>;
  readOrder(taskId: string): Promise<string | undefined>;
  readState(taskId: string): Promise<StoredState | undefined>;
  /** Stores the state if it directly follows the stored one. */
  replace(taskId: string, state: StoredState): Promise<boolean>;
  /** A job that is waiting or running already is not added again. */
  enqueue(job: TaskJob): Promise<void>;
  /** Takes no more jobs. */
  stop(): void;
  close(): Promise<void>;
}

/** Where tasks are kept and run. `nest-mcp-server/bullmq` has the one for production. */
export interface McpTaskRunner {
  /** Whether other processes see the same tasks. */
  readonly isShared: boolean;
  /** @internal */
  open(serverId: string): TaskBackend;
}

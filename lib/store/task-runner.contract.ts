/** What changes about a task. `revision` counts its changes. */
export interface McpTaskRecord {
  readonly revision: number;
  readonly expiresAt: number;
  readonly json: string;
}

/** One run of a task's method. A task has another after each round of answers. */
export interface McpTaskJob {
  readonly taskId: string;
  readonly run: number;
}

/** What a runner calls. */
export interface McpTaskHandlers {
  /** Never rejects. It is called again for a job whose worker died. */
  work(job: McpTaskJob): Promise<void>;
  /** Told on every instance of each change to a task. */
  onChange(taskId: string): void;
}

/** The tasks of one server: their records and their queue. It knows nothing of what the records mean. */
export interface McpTaskBackend {
  start(handlers: McpTaskHandlers): Promise<void>;
  /** False if `cap` tasks are stored already; zero or less means unlimited. */
  create(taskId: string, payload: string, state: McpTaskRecord, cap: number): Promise<boolean>;
  readPayload(taskId: string): Promise<string | undefined>;
  readState(taskId: string): Promise<McpTaskRecord | undefined>;
  /** Stores the state if it directly follows the stored one. */
  replace(taskId: string, state: McpTaskRecord): Promise<boolean>;
  /** A job that is waiting or running already is not added again. */
  enqueue(job: McpTaskJob): Promise<void>;
  /** Takes no more jobs. */
  stop(): void;
  close(): Promise<void>;
}

/** Where tasks are kept and run. `nest-mcp-server/bullmq` has the one for production. */
export interface McpTaskRunner {
  /** Whether other processes see the same tasks. */
  readonly isShared: boolean;
  /** @internal */
  open(serverId: string): McpTaskBackend;
}

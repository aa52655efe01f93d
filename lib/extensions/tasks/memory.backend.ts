import { LRUCache } from 'lru-cache';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type {
  McpTaskBackend,
  McpTaskHandlers,
  McpTaskJob,
  McpTaskRecord,
} from '../../store/task-runner.contract.js';

const SWEEP_PERIOD = 5000;
const MOST_BYTES = 256 * 1024 * 1024;

/** The default runner: tasks start at once, in this process, and end with it. */
export class MemoryTaskBackend implements McpTaskBackend {
  private readonly tasks = new LRUCache<string, { payload: string; state: McpTaskRecord }>({
    maxSize: Number.MAX_SAFE_INTEGER,
    ttl: SWEEP_PERIOD,
    ttlResolution: 0,
  });
  private readonly sweeper = setInterval(() => this.tasks.purgeStale(), SWEEP_PERIOD).unref();
  private handlers: McpTaskHandlers | undefined;

  async start(handlers: McpTaskHandlers): Promise<void> {
    this.handlers = handlers;
  }

  async create(taskId: string, payload: string, state: McpTaskRecord, cap: number): Promise<boolean> {
    const isFull = (): boolean => cap > 0 && this.tasks.size >= cap;
    if (isFull()) this.tasks.purgeStale();
    if (isFull()) return false;
    if (this.tasks.calculatedSize + payload.length > MOST_BYTES)
      throw new McpException(
        McpErrorCode.InternalError,
        `The tasks in this process hold the limit of ${MOST_BYTES} bytes. Try again later.`,
      );
    this.keep(taskId, payload, state);
    return true;
  }

  async readPayload(taskId: string): Promise<string | undefined> {
    return this.tasks.get(taskId)?.payload;
  }

  async readState(taskId: string): Promise<McpTaskRecord | undefined> {
    return this.tasks.get(taskId)?.state;
  }

  async replace(taskId: string, state: McpTaskRecord): Promise<boolean> {
    const task = this.tasks.get(taskId);
    if (task?.state.revision !== state.revision - 1) return false;
    this.keep(taskId, task.payload, state);
    this.handlers?.onChange(taskId);
    return true;
  }

  async enqueue(job: McpTaskJob): Promise<void> {
    setImmediate(() => void this.handlers?.work(job));
  }

  stop(): void {
    this.handlers = undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.sweeper);
    this.tasks.clear();
  }

  private keep(taskId: string, payload: string, state: McpTaskRecord): void {
    this.tasks.set(
      taskId,
      { payload, state },
      { ttl: Math.max(state.expiresAt - Date.now(), 1), size: payload.length + state.json.length },
    );
  }
}

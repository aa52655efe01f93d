import { LIMITS } from '../../protocol/limits.js';
import { internalError } from '../../protocol/protocol-errors.js';
import type {
  McpTaskRecord,
  McpTaskBackend,
  McpTaskHandlers,
  McpTaskJob,
} from '../../store/task-runner.contract.js';
import { ExpiringMap } from '../../utils/expiring-map.js';

const SWEEP_PERIOD = 5000;

/** The default runner: tasks start at once, in this process, and end with it. */
export class MemoryTaskBackend implements McpTaskBackend {
  private readonly tasks = new ExpiringMap<{ payload: string; state: McpTaskRecord }>(SWEEP_PERIOD);
  private handlers: McpTaskHandlers | undefined;

  async start(handlers: McpTaskHandlers): Promise<void> {
    this.handlers = handlers;
  }

  async create(taskId: string, payload: string, state: McpTaskRecord, cap: number): Promise<boolean> {
    const isFull = (): boolean => cap > 0 && this.tasks.size >= cap;
    if (isFull()) this.tasks.purgeStale();
    if (isFull()) return false;
    if (this.tasks.calculatedSize + payload.length > LIMITS.taskBytesInProcess)
      throw internalError(
        `The tasks in this process hold the limit of ${LIMITS.taskBytesInProcess} bytes. Try again later.`,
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
    this.tasks.close();
  }

  private keep(taskId: string, payload: string, state: McpTaskRecord): void {
    this.tasks.set(
      taskId,
      { payload, state },
      { ttl: Math.max(state.expiresAt - Date.now(), 1), size: payload.length + state.json.length },
    );
  }
}

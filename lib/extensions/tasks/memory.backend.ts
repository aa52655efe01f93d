import { LIMITS } from '../../protocol/limits.js';
import { internalError } from '../../protocol/protocol-errors.js';
import type { StoredState, TaskBackend, TaskHandlers, TaskJob } from '../../store/task-runner.contract.js';
import { ExpiringMap } from '../../utils/expiring-map.js';

const SWEEP_PERIOD = 5000;

/** The default runner: tasks start at once, in this process, and end with it. */
export class MemoryTaskBackend implements TaskBackend {
  private readonly tasks = new ExpiringMap<{ order: string; state: StoredState }>(SWEEP_PERIOD);
  private handlers: TaskHandlers | undefined;

  async start(handlers: TaskHandlers): Promise<void> {
    this.handlers = handlers;
  }

  async create(taskId: string, order: string, state: StoredState, cap: number): Promise<boolean> {
    const isFull = (): boolean => cap > 0 && this.tasks.size >= cap;
    if (isFull()) this.tasks.purgeStale();
    if (isFull()) return false;
    if (this.tasks.calculatedSize + order.length > LIMITS.taskBytesInProcess)
      throw internalError(
        `The tasks in this process hold the limit of ${LIMITS.taskBytesInProcess} bytes. Try again later.`,
      );
    this.keep(taskId, order, state);
    return true;
  }

  async readOrder(taskId: string): Promise<string | undefined> {
    return this.tasks.get(taskId)?.order;
  }

  async readState(taskId: string): Promise<StoredState | undefined> {
    return this.tasks.get(taskId)?.state;
  }

  async replace(taskId: string, state: StoredState): Promise<boolean> {
    const task = this.tasks.get(taskId);
    if (task?.state.revision !== state.revision - 1) return false;
    this.keep(taskId, task.order, state);
    this.handlers?.onChange(taskId);
    return true;
  }

  async enqueue(job: TaskJob): Promise<void> {
    setImmediate(() => void this.handlers?.work(job));
  }

  stop(): void {
    this.handlers = undefined;
  }

  async close(): Promise<void> {
    this.tasks.close();
  }

  private keep(taskId: string, order: string, state: StoredState): void {
    this.tasks.set(
      taskId,
      { order, state },
      { ttl: Math.max(state.expiresAt - Date.now(), 1), size: order.length + state.json.length },
    );
  }
}

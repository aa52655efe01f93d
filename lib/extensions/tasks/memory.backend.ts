import { LRUCache } from 'lru-cache';
import type { McpServerHandle } from '../../core/extension-api.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type { McpShare } from '../../store/fair-cap.js';
import type {
  McpTaskBackend,
  McpTaskHandlers,
  McpTaskJob,
  McpTaskRecord,
} from '../../store/task-runner.contract.js';

const SWEEP_PERIOD = 5000;
/** What the caller's request keeps in memory beside its body. */
const REQUEST_BYTES = 8 * 1024;
/** A payload is also held parsed, in its caller's request and by the method. */
const PAYLOAD_FACTOR = 12;

interface StoredTask {
  readonly payload: string;
  readonly slot: McpShare;
  readonly memory: McpShare;
  state: McpTaskRecord;
}

const sizeOf = (payload: string, { json, isOver }: McpTaskRecord): number =>
  2 * json.length + (isOver ? 2 * payload.length : REQUEST_BYTES + PAYLOAD_FACTOR * payload.length);

/** The default runner: tasks start at once, in this process, and end with it. */
export class MemoryTaskBackend implements McpTaskBackend {
  private readonly tasks = new LRUCache<string, StoredTask>({
    maxSize: Number.MAX_SAFE_INTEGER,
    sizeCalculation: () => 1,
    ttl: SWEEP_PERIOD,
    ttlResolution: 0,
    disposeAfter: ({ slot, memory }, taskId) => {
      slot.release();
      memory.release();
      this.handlers?.onChange(taskId);
    },
  });
  private readonly sweeper = setInterval(() => this.tasks.purgeStale(), SWEEP_PERIOD).unref();
  private handlers: McpTaskHandlers | undefined;

  constructor(private readonly server: McpServerHandle) {}

  async start(handlers: McpTaskHandlers): Promise<void> {
    this.handlers = handlers;
  }

  async create(
    taskId: string,
    payload: string,
    state: McpTaskRecord,
    cap: number,
    account: string,
  ): Promise<{ created: boolean }> {
    if (cap > 0 && this.tasks.size >= cap) this.tasks.purgeStale();
    const holder = { account, evict: (): void => void this.tasks.delete(taskId) };
    const memory = this.server.memory.take(sizeOf(payload, state), holder);
    if (!memory) throw new NoRoomForTask();
    const slot = this.server.cap('maxTasks', cap).take(1, holder);
    if (slot) this.keep(taskId, { payload, state, slot, memory });
    else memory.release();
    return { created: !!slot };
  }

  async remove(taskId: string): Promise<void> {
    this.tasks.delete(taskId);
  }

  async list(): Promise<string[]> {
    return [...this.tasks.keys()];
  }

  async count(): Promise<{ stored: number; queued: number }> {
    this.tasks.purgeStale();
    return { stored: this.tasks.size, queued: 0 };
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
    if (!task.memory.resize(sizeOf(task.payload, state))) throw new NoRoomForTask();
    task.state = state;
    this.keep(taskId, task);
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

  private keep(taskId: string, task: StoredTask): void {
    this.tasks.set(taskId, task, { ttl: Math.max(task.state.expiresAt - Date.now(), 1) });
  }
}

export class NoRoomForTask extends McpException {
  constructor() {
    super(McpErrorCode.InternalError, 'The server holds too much for this caller (maxMemoryBytes)');
  }
}

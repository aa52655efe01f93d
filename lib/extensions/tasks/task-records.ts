import { randomUUID } from 'node:crypto';
import { Logger } from '@nestjs/common';
import type { McpCallState } from '../../core/extension-api.js';
import { McpErrorCode, McpException, McpUnavailableException } from '../../protocol/exceptions.js';
import type { McpTaskBackend, McpTaskRecord } from '../../store/task-runner.contract.js';
import type { TaskOptions } from './task-options.js';
import type { TaskPayload } from './task-payload.js';
import { awaitsWorker, TASK_FORMAT, type TaskOwner, type TaskState } from './task-state.js';

const logger = new Logger('McpTasks');

const REQUEUE_AFTER = 5000;

/** Returns the next state, or `undefined` to leave the task as it is. It may run more than once. */
export type Transition = (task: TaskState) => TaskState | undefined;

function open<Record>(json: string): Record {
  const record = JSON.parse(json) as Record & { v: number };
  if (record.v !== TASK_FORMAT) throw new McpUnavailableException('A newer release stored this task');
  return record;
}

const stored = (task: TaskState, revision: number): McpTaskRecord => ({
  revision,
  expiresAt: task.expiresAt,
  json: JSON.stringify(task),
});

/** Reads tasks and changes them, safely against other instances. A task that awaits a worker is queued. */
export class TaskRecords {
  constructor(
    private readonly settings: TaskOptions,
    private readonly backend: McpTaskBackend,
  ) {}

  async create(
    tool: string,
    owner: TaskOwner,
    payload: string,
    { memory }: McpCallState,
  ): Promise<TaskState> {
    const { taskTtl, maxTasks } = this.settings;
    const now = Date.now();
    const task: TaskState = {
      v: TASK_FORMAT,
      taskId: randomUUID(),
      tool,
      ...owner,
      createdAt: now,
      updatedAt: now,
      expiresAt: now + taskTtl,
      status: 'working',
      run: 0,
      restarts: 0,
      memory,
    };
    if (!(await this.backend.create(task.taskId, payload, stored(task, 0), maxTasks)))
      throw new McpException(
        McpErrorCode.InternalError,
        `Too many tasks: the limit is ${maxTasks} (maxTasks). Try again later.`,
      );
    await this.enqueue(task);
    return task;
  }

  async read(taskId: string): Promise<TaskState | undefined> {
    const state = await this.backend.readState(taskId);
    return state && open<TaskState>(state.json);
  }

  async readPayload(taskId: string): Promise<TaskPayload | undefined> {
    const payload = await this.backend.readPayload(taskId);
    return payload === undefined ? undefined : open<TaskPayload>(payload);
  }

  /** Returns the task as it then stands. */
  async update(taskId: string, transition: Transition): Promise<TaskState | undefined> {
    for (;;) {
      const state = await this.backend.readState(taskId);
      if (!state) return undefined;
      const task = open<TaskState>(state.json);
      const changed = transition(task);
      if (!changed) return task;
      const now = Date.now();
      const next = {
        ...changed,
        updatedAt: now,
        expiresAt: Math.max(now + this.settings.taskTtl, task.expiresAt),
      };
      if (!(await this.backend.replace(taskId, stored(next, state.revision + 1)))) continue;
      if (awaitsWorker(next)) await this.enqueue(next);
      return next;
    }
  }

  /** Keeps a task that a client waits for in the queue, which it may have missed if an instance died at the wrong moment. */
  async requeueIfStalled(task: TaskState): Promise<void> {
    if (task.status !== 'working' || !this.settings.tasks?.isShared) return;
    const waited = Date.now() - task.updatedAt;
    if (awaitsWorker(task) && waited > this.settings.taskTtl / 2)
      await this.update(task.taskId, (found) => (awaitsWorker(found) ? found : undefined));
    else if (waited > REQUEUE_AFTER) await this.enqueue(task);
  }

  /** The task is stored whatever becomes of this, and `requeueIfStalled` queues it again. */
  private async enqueue(task: TaskState): Promise<void> {
    await this.backend
      .enqueue({ taskId: task.taskId, run: task.run })
      .catch((error: unknown) => logger.error(`A task was not queued: ${String(error)}`));
  }
}

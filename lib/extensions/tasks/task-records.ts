import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import type { McpCallState } from '../../core/extension-api.js';
import { McpErrorCode, McpException, McpUnavailableException } from '../../protocol/exceptions.js';
import type { McpCap } from '../../store/fair-cap.js';
import type { McpTaskBackend, McpTaskRecord } from '../../store/task-runner.contract.js';
import type { TaskOptions } from './task-options.js';
import { PAYLOAD_FORMAT, type TaskPayload } from './task-payload.js';
import { awaitsWorker, isOver, TASK_FORMAT, type TaskOwner, type TaskState } from './task-state.js';

const logger = new Logger('McpTasks');

const REQUEUE_AFTER = 5000;
const RETRY_PERIOD = 250;
const PATIENCE = 10_000;

/** Returns the next state, or `undefined` to leave the task as it is. It may run more than once. */
export type Transition = (task: TaskState) => TaskState | undefined;

function open<Record>(json: string, newest: number = TASK_FORMAT): Record {
  const record = JSON.parse(json) as Record & { v: number };
  if (record.v > newest) throw new McpUnavailableException('A newer release stored this task');
  return record;
}

const stored = (task: TaskState, revision: number): McpTaskRecord => ({
  revision,
  expiresAt: task.expiresAt,
  isOver: isOver(task),
  json: JSON.stringify(task),
});

/** Reads tasks and changes them, safely against other instances. A task that awaits a worker is queued. */
export class TaskRecords {
  constructor(
    private readonly settings: TaskOptions,
    private readonly backend: McpTaskBackend,
    private readonly cap: McpCap,
  ) {}

  async create(
    about: TaskOwner & { taskId: string; tool: string; account: string },
    payload: string,
    { memory }: McpCallState,
  ): Promise<TaskState> {
    const { taskTtl, maxTasks } = this.settings;
    const now = Date.now();
    const task: TaskState = {
      v: TASK_FORMAT,
      ...about,
      createdAt: now,
      updatedAt: now,
      expiresAt: now + taskTtl,
      status: 'working',
      run: 0,
      restarts: 0,
      memory,
    };
    const { created, evicted } = await this.backend.create(
      task.taskId,
      payload,
      stored(task, 0),
      maxTasks,
      about.account,
    );
    // The default runner's cap counts for itself.
    if (this.settings.tasks && (evicted || !created)) this.cap.report(created ? 'evicted' : 'refused');
    if (!created)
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
    return payload === undefined ? undefined : open<TaskPayload>(payload, PAYLOAD_FORMAT);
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

  /** For a client's request. A write that fails may have arrived, so it is tried again and never called a 503. */
  async updateFirmly(taskId: string, transition: Transition): Promise<void> {
    for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(RETRY_PERIOD)) {
      try {
        return void (await this.update(taskId, transition));
      } catch (error) {
        if (!(error instanceof McpUnavailableException)) throw error;
      }
    }
    throw new McpException(
      McpErrorCode.InternalError,
      'The store failed. Poll the task to see how it stands.',
    );
  }

  async removeAllOf(owner: string): Promise<void> {
    for (const taskId of await this.backend.list()) {
      if ((await this.read(taskId))?.owner === owner) await this.backend.remove(taskId);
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
      .enqueue({ taskId: task.taskId, run: task.run, account: task.account })
      .catch((error: unknown) => logger.error(`A task was not queued: ${String(error)}`));
  }
}

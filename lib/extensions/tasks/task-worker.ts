import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import type { McpServerHandle } from '../../core/extension-api.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type { McpTaskJob } from '../../store/task-runner.contract.js';
import { NoRoomForTask } from './memory.backend.js';
import { TaskAttempt } from './task-attempt.js';
import type { TaskCallers } from './task-callers.js';
import { mayRestart, type TaskOptions } from './task-options.js';
import type { TaskPayload } from './task-payload.js';
import type { TaskRecords, Transition } from './task-records.js';
import { completed, failed, paused, requeued, type TaskState } from './task-state.js';

const logger = new Logger('McpTasks');

const CHECK_PERIOD = 2000;
const CHALLENGE_PERIOD = 2 * CHECK_PERIOD;
/** During a rolling deploy, only some workers have a new tool. */
const LONGEST_WAIT_FOR_TOOL = 10 * 60_000;
const MOST_RESTARTS = 3;

/** Runs the method of a task until it ends or asks. Guards have passed when the task was made. */
export class TaskWorker {
  /** By task. A job that comes again may meet the attempt that still has it. */
  private readonly attempts = new Map<string, Map<TaskAttempt, Promise<void>>>();
  private readonly shutdown = new McpException(McpErrorCode.InternalError, 'The server is shutting down');
  private isStopping = false;
  private isClosed = false;

  constructor(
    private readonly settings: TaskOptions,
    private readonly server: McpServerHandle,
    private readonly records: TaskRecords,
    private readonly callers: TaskCallers,
  ) {}

  work(job: McpTaskJob): Promise<void> {
    const { taskTtl } = this.settings;
    const attempt = new TaskAttempt(job.taskId, this.records, () => this.isClosed);
    const timer = setInterval(() => attempt.check(taskTtl / 2), Math.min(CHECK_PERIOD, taskTtl / 4)).unref();
    const ofTask = this.attempts.get(job.taskId) ?? new Map<TaskAttempt, Promise<void>>();
    const done = this.run(job, attempt)
      .catch((error: unknown) => logger.error(`The outcome of a task was not stored: ${String(error)}`))
      .finally(() => {
        clearInterval(timer);
        ofTask.delete(attempt);
        if (ofTask.size === 0) this.attempts.delete(job.taskId);
      });
    this.attempts.set(job.taskId, ofTask.set(attempt, done));
    return done;
  }

  notice(taskId: string): void {
    for (const attempt of this.attempts.get(taskId)?.keys() ?? []) attempt.check();
  }

  /** A task that has not begun goes back to the queue. Those that run get `timeout` to end. */
  async drain(timeout: number): Promise<void> {
    this.isStopping = true;
    const running = [...this.attempts.values()].flatMap((ofTask) => [...ofTask]);
    const timer = setTimeout(() => {
      this.isClosed = true;
      for (const [attempt] of running) attempt.controller?.abort(this.shutdown);
    }, timeout);
    await Promise.all(running.map(([, done]) => done));
    clearTimeout(timer);
    this.isClosed = true;
  }

  private async run({ taskId, run }: McpTaskJob, attempt: TaskAttempt): Promise<void> {
    const payload = await attempt.persist(() => this.records.readPayload(taskId));
    const task = await this.obtain({ taskId, run }, attempt);
    if (!payload || !task) return;
    let conclusion: Transition = (held) => requeued(held, held);
    try {
      if (
        !this.server.getDefinition('tool', task.tool) &&
        Date.now() - task.createdAt < LONGEST_WAIT_FOR_TOOL
      )
        await sleep(CHECK_PERIOD);
      else if (!this.isStopping) {
        const outcome = await this.invoke(task, payload, attempt);
        conclusion = (held) =>
          'state' in outcome ? paused(held, outcome.state) : completed(held, outcome.result);
      }
    } catch (error) {
      const cause =
        error instanceof McpException
          ? error
          : { code: McpErrorCode.InternalError, message: (error as Error).message };
      if (error !== this.shutdown || !this.mayRestart(task)) conclusion = (held) => failed(held, cause);
    }
    await attempt.write(conclusion).catch((error: unknown) => {
      if (!(error instanceof NoRoomForTask)) throw error;
      const message = `The task has run, but its result was dropped. ${error.message}`;
      return attempt.write((held) => failed(held, { code: error.code, message }));
    });
  }

  /** A job also comes again if only its lock ran out, as in an outage, so its worker is asked for a sign of life. */
  private async obtain({ taskId, run }: McpTaskJob, attempt: TaskAttempt): Promise<TaskState | undefined> {
    const isOpen = (task: TaskState): boolean => task.run === run && task.status === 'working';
    for (let hasWaited = false; ; hasWaited = true) {
      const task = await attempt.persist(() =>
        this.records.update(taskId, (found) => {
          if (!isOpen(found) || found.attempt === attempt.id) return undefined;
          if (!found.attempt) return { ...found, attempt: attempt.id };
          return hasWaited && found.isChallenged
            ? this.takeOver(found, attempt.id)
            : { ...found, isChallenged: true };
        }),
      );
      if (!task || !isOpen(task)) return undefined;
      if (task.attempt === attempt.id) return task;
      // A worker that is closing cannot stay to see how the other one ends.
      if (hasWaited && this.isStopping) return undefined;
      await sleep(CHALLENGE_PERIOD);
    }
  }

  private takeOver(task: TaskState, attempt: string): TaskState {
    if (this.mayRestart(task) && task.restarts < MOST_RESTARTS)
      return { ...task, attempt, isChallenged: undefined, restarts: task.restarts + 1 };
    const message = this.mayRestart(task)
      ? `The worker stopped each of the ${MOST_RESTARTS + 1} times that it ran ${task.tool}`
      : `The worker stopped while it ran ${task.tool}, which may have acted in part. It is not run again, since it has no idempotentHint.`;
    return failed(task, { code: McpErrorCode.InternalError, message });
  }

  private mayRestart({ tool }: TaskState): boolean {
    const definition = this.server.getDefinition('tool', tool);
    return !!definition && mayRestart(definition);
  }

  private invoke(
    task: TaskState,
    payload: TaskPayload,
    attempt: TaskAttempt,
  ): ReturnType<McpServerHandle['run']> {
    const { signal } = (attempt.controller = new AbortController());
    return this.callers.runAs(task.taskId, payload, (caller) =>
      this.server.run({ ...payload, name: task.tool }, task, {
        ...caller,
        signal,
        onProgress: (done, total, message) =>
          attempt.report(String(message ?? (total === undefined ? done : `${done} of ${total}`))),
        onCheckpoint: ({ memory }) => attempt.write((held) => ({ ...held, memory })),
      }),
    );
  }
}

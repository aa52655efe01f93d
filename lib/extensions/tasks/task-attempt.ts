import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CallCancelledException, McpUnavailableException } from '../../protocol/exceptions.js';
import type { TaskRecords, Transition } from './task-records.js';
import type { TaskState } from './task-state.js';

const RETRY_PERIOD = 250;
const PROGRESS_PERIOD = 100;

/** One worker's hold on a task. Once the task is cancelled or another worker has it, nothing more is written. */
export class TaskAttempt {
  readonly id: string = randomUUID();
  /** Set once the method runs. */
  controller: AbortController | undefined = undefined;
  private statusMessage: string | undefined = undefined;
  private isReporting = false;

  constructor(
    private readonly taskId: string,
    private readonly records: TaskRecords,
    private readonly isClosed: () => boolean,
  ) {}

  /** Waits out an outage of the store, so that no result is lost to it. */
  async persist<Result>(access: () => Promise<Result>): Promise<Result> {
    for (; ; await sleep(RETRY_PERIOD)) {
      try {
        return await access();
      } catch (error) {
        if (!(error instanceof McpUnavailableException) || this.isClosed()) throw error;
      }
    }
  }

  async write(transition: Transition): Promise<void> {
    const isHeld = (task: TaskState | undefined): boolean => task?.attempt === this.id;
    const task = await this.persist(() =>
      this.records.update(this.taskId, (current) => (isHeld(current) ? transition(current) : undefined)),
    );
    if (!isHeld(task)) this.controller?.abort(new CallCancelledException('The task was cancelled'));
  }

  /** Notices a cancellation, answers a challenge, and keeps a running task from expiring within `margin` ms. */
  check(margin = 0): void {
    this.write((task) =>
      task.isChallenged || task.expiresAt - Date.now() < margin
        ? { ...task, isChallenged: undefined }
        : undefined,
    ).catch(() => {});
  }

  /** However often a method reports, only the latest message of each period is stored. */
  report(statusMessage: string): void {
    this.statusMessage = statusMessage;
    if (!this.isReporting) this.storeReports().catch(() => {});
  }

  private async storeReports(): Promise<void> {
    this.isReporting = true;
    for (
      let written;
      written !== this.statusMessage;
      await sleep(PROGRESS_PERIOD, undefined, { ref: false })
    ) {
      const statusMessage = (written = this.statusMessage);
      await this.write((task) => ({ ...task, statusMessage }));
    }
    this.isReporting = false;
  }
}

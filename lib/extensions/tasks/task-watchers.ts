import type { Subscriptions, Listener } from '../../core/subscriptions.js';
import type { TaskRecords } from './task-records.js';
import { describeTask, isOver } from './task-state.js';

const NOTIFICATION = 'notifications/tasks';
const SWEEP_PERIOD = 5000;

export const taskTopic = (taskId: string): string => `task ${taskId}`;

/** Tells this process's listeners how their tasks stand. A sweep makes up for a notice that an outage swallowed. */
export class TaskWatchers {
  /** What was last announced, by task. */
  private readonly announced = new Map<string, string>();
  private readonly sweeper: NodeJS.Timeout;

  constructor(
    private readonly subscriptions: Subscriptions,
    private readonly records: TaskRecords,
  ) {
    this.sweeper = setInterval(
      () => this.announced.forEach((_stamp, taskId) => this.refresh(taskId)),
      SWEEP_PERIOD,
    ).unref();
  }

  /** The task may have ended before its client began to listen. */
  greet(listener: Listener, taskId: string): void {
    if (!this.announced.has(taskId)) this.announced.set(taskId, '');
    this.refresh(taskId, listener);
  }

  refresh(taskId: string, newcomer?: Listener): void {
    if (!this.subscriptions.isWatched(taskTopic(taskId))) this.announced.delete(taskId);
    // The store reports its own outage, and the next sweep tries again.
    else this.announce(taskId, newcomer).catch(() => {});
  }

  close(): void {
    clearInterval(this.sweeper);
  }

  private async announce(taskId: string, newcomer: Listener | undefined): Promise<void> {
    const task = await this.records.read(taskId);
    if (!task) return void this.announced.delete(taskId);
    const members = describeTask(task);
    const stamp = isOver(task) ? task.status : members;
    if (this.announced.get(taskId) === stamp) newcomer?.deliver(NOTIFICATION, members);
    else this.subscriptions.emit(taskTopic(taskId), NOTIFICATION, members);
    this.announced.set(taskId, stamp);
    await this.records.requeueIfStalled(task);
  }
}

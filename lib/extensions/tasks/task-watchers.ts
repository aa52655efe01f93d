import type { McpSubscription } from '../../core/extension-api.js';
import type { TaskRecords } from './task-records.js';
import { describeTask, isOver } from './task-state.js';

const SWEEP_PERIOD = 5000;

/** Tells this process's listeners how their tasks stand. A sweep makes up for a notice that an outage swallowed. */
export class TaskWatchers {
  /** By task: each listener, and what it was last told. */
  private readonly watched = new Map<string, Map<McpSubscription, string>>();
  private readonly sweeper: NodeJS.Timeout;

  constructor(private readonly records: TaskRecords) {
    this.sweeper = setInterval(
      () => this.watched.forEach((_listeners, taskId) => this.refresh(taskId)),
      SWEEP_PERIOD,
    ).unref();
  }

  add(subscription: McpSubscription): void {
    const { key } = subscription;
    const listeners = this.watched.getOrInsertComputed(key, () => new Map()).set(subscription, '');
    subscription.onClose(
      () => listeners.delete(subscription) && listeners.size === 0 && this.watched.delete(key),
    );
    // The task may have ended before its client began to listen.
    this.refresh(key);
  }

  refresh(taskId: string): void {
    const isOpen = (told: string): boolean => told !== 'over';
    // The store reports its own outage, and the next sweep tries again.
    if ([...(this.watched.get(taskId)?.values() ?? [])].some(isOpen)) this.announce(taskId).catch(() => {});
  }

  close(): void {
    clearInterval(this.sweeper);
  }

  private async announce(taskId: string): Promise<void> {
    const task = await this.records.read(taskId);
    const description = task && describeTask(task);
    const stamp = !task || isOver(task) ? 'over' : JSON.stringify(description);
    const listeners = this.watched.get(taskId) ?? new Map<McpSubscription, string>();
    for (const [subscription, told] of listeners) {
      if (told === stamp || told === 'over') continue;
      listeners.set(subscription, stamp);
      if (description) subscription.notify('notifications/tasks', description);
    }
    if (task) await this.records.requeueIfStalled(task);
  }
}

import type { Access } from '../../core/access.js';
import type { CallExecutor } from '../../core/call-executor.js';
import type { Catalog } from '../../core/catalog.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import type { Method } from '../../core/methods/methods.js';
import type { Subscriptions } from '../../core/subscriptions.js';
import type { Watchable } from '../../eras/stateless/listen.method.js';
import type { Settings } from '../../options/settings.js';
import type { McpTaskBackend } from '../../store/task-runner.contract.js';
import { MemoryTaskBackend } from './memory.backend.js';
import { TaskAccess } from './task-access.js';
import { TaskRecords } from './task-records.js';
import { taskTopic, TaskWatchers } from './task-watchers.js';
import { TaskWorker } from './task-worker.js';
import { TaskMethods } from './task.methods.js';

/** The Tasks extension of one server: its methods, its worker and its notifications. */
export class Tasks {
  readonly requests: TaskMethods;
  private readonly backend: McpTaskBackend;
  private readonly access: TaskAccess;
  private readonly watchers: TaskWatchers;
  private readonly worker: TaskWorker;

  constructor(
    settings: Settings,
    catalog: Catalog,
    access: Access,
    calls: CallMethods,
    runner: CallExecutor,
    subscriptions: Subscriptions,
  ) {
    this.backend = settings.tasks?.open(settings.serverId) ?? new MemoryTaskBackend();
    const records = new TaskRecords(settings, this.backend);
    this.access = new TaskAccess(catalog, access, calls, runner, records);
    this.requests = new TaskMethods(this.access, records);
    this.watchers = new TaskWatchers(subscriptions, records);
    this.worker = new TaskWorker(settings, catalog, calls, runner, records);
  }

  get methods(): [string, Method][] {
    return [
      ['tasks/get', (request) => this.requests.get(request)],
      ['tasks/update', (request) => this.requests.update(request)],
      ['tasks/cancel', (request) => this.requests.cancel(request)],
    ];
  }

  get watchable(): Watchable {
    return {
      field: 'taskIds',
      requires: ['tasks'],
      topicOf: taskTopic,
      authorize: (request, taskId) => this.access.find(request, taskId),
      greet: (listener, taskId) => this.watchers.greet(listener, taskId),
    };
  }

  start(): Promise<void> {
    return this.backend.start({
      work: (job) => this.worker.work(job),
      onChange: (taskId) => {
        this.worker.notice(taskId);
        this.watchers.refresh(taskId);
      },
    });
  }

  stop(reason: Error): void {
    this.worker.stop(reason);
    this.backend.stop();
  }

  async close(): Promise<void> {
    this.watchers.close();
    await this.worker.close();
    await this.backend.close();
  }
}

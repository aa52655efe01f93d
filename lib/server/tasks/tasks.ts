import { logFailure } from '../../invocation/internal-errors.js';
import type { Settings } from '../../options/settings.js';
import type { Catalog } from '../../registry/catalog.js';
import { MemoryTaskBackend } from '../../store/memory.tasks.js';
import type { TaskBackend } from '../../store/task-runner.contract.js';
import type { Access } from '../access.js';
import type { CallRunner } from '../call-runner.js';
import type { CallMethods } from '../methods/call.methods.js';
import type { Method } from '../methods/methods.js';
import type { Hub } from '../notifications/hub.js';
import type { Watchable } from '../stateless-era/listen.method.js';
import { TaskRecords } from './task-records.js';
import { describeTask } from './task-state.js';
import { TaskWorker } from './task-worker.js';
import { TaskMethods } from './task.methods.js';

const taskTopic = (taskId: string): string => `task ${taskId}`;

/** The Tasks extension of one server: its methods, its worker and its notifications. */
export class Tasks {
  readonly requests: TaskMethods;
  private readonly backend: TaskBackend;
  private readonly records: TaskRecords;
  private readonly worker: TaskWorker;

  constructor(
    settings: Settings,
    catalog: Catalog,
    access: Access,
    calls: CallMethods,
    runner: CallRunner,
    private readonly hub: Hub,
  ) {
    this.backend = settings.tasks?.open(settings.serverId) ?? new MemoryTaskBackend();
    this.records = new TaskRecords(settings, this.backend);
    this.requests = new TaskMethods(catalog, access, calls, runner, this.records);
    this.worker = new TaskWorker(settings, catalog, calls, runner, this.records);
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
      authorize: (request, taskId) => this.requests.find(request, taskId),
      // The task may have ended before its client began to listen.
      greet: (listener, taskId) => this.announce(taskId, listener.deliver),
    };
  }

  start(): Promise<void> {
    return this.backend.start({
      work: (job) => this.worker.work(job),
      onChange: (taskId) => {
        const topic = taskTopic(taskId);
        this.worker.notice(taskId);
        if (this.hub.isWatched(topic))
          this.announce(taskId, (method, members) => this.hub.emit(topic, method, members));
      },
    });
  }

  stop(reason: Error): void {
    this.worker.stop(reason);
    this.backend.stop();
  }

  async close(): Promise<void> {
    await this.worker.close();
    await this.backend.close();
  }

  private announce(taskId: string, deliver: (method: string, members: string) => void): void {
    this.records.read(taskId).then(
      (task) => task && deliver('notifications/tasks', describeTask(task)),
      (error: unknown) => logFailure('Clients were not told of a change to a task', error),
    );
  }
}

import { randomUUID } from 'node:crypto';
import { McpConnection } from '../../context/mcp-connection.js';
import type {
  McpCall,
  McpHandOver,
  McpHooks,
  McpServerHandle,
  McpSubscription,
} from '../../core/extension-api.js';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import { McpMethod } from '../../decorators/method.decorators.js';
import { McpContext, McpParams } from '../../decorators/parameter.decorators.js';
import type { McpMethodOptions } from '../../options/definition-options.js';
import type { McpCounted, McpDefinition } from '../../options/module-options.js';
import { McpErrorCode, McpException, McpUnavailableException } from '../../protocol/exceptions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import type { McpTaskBackend } from '../../store/task-runner.contract.js';
import { CapturedCallers } from './captured-callers.js';
import { MemoryTaskBackend } from './memory.backend.js';
import { ownerDigest, ownerOf, TaskAccess } from './task-access.js';
import { LocalCallers, type TaskCallers } from './task-callers.js';
import { checkTask, type RequestState, type TaskOptions, taskPlanOf } from './task-options.js';
import { writePayload } from './task-payload.js';
import { TaskRecords } from './task-records.js';
import { cancelled, describeTask, isOver, paused, type TaskState } from './task-state.js';
import { TaskWatchers } from './task-watchers.js';
import { TaskWorker } from './task-worker.js';

const DECLARATION = { id: 'io.modelcontextprotocol/tasks', era: 'stateless' } as const;
const ABOUT_A_TASK: McpMethodOptions = {
  isFollowUp: true,
  public: true,
  nameParam: 'taskId',
  requires: ['tasks'],
};

type Params = Record<string, unknown>;

interface Parts {
  readonly server: McpServerHandle;
  readonly backend: McpTaskBackend;
  readonly records: TaskRecords;
  readonly callers: TaskCallers;
  readonly watchers: TaskWatchers;
  readonly access: TaskAccess;
  readonly worker: TaskWorker;
}

/** The Tasks extension of one server. */
export class TasksExtension implements McpHooks {
  readonly topics: McpHooks['topics'] = { taskIds: (subscription) => this.watch(subscription) };
  private parts: Parts | undefined = undefined;

  protected constructor(
    private readonly options: TaskOptions,
    private readonly state: RequestState,
  ) {}

  static create(options: TaskOptions, state: RequestState): TasksExtension {
    @McpExtension({ ...DECLARATION, serverId: options.serverId })
    class Tasks extends TasksExtension {}
    return new Tasks(options, state);
  }

  private get started(): Parts {
    if (!this.parts) throw new McpUnavailableException('The server has not started yet');
    return this.parts;
  }

  onDefinition(definition: McpDefinition): void {
    checkTask(definition, this.options, this.state);
  }

  hooksInto(definition: McpDefinition): boolean {
    return !!definition.options.task;
  }

  onCall(
    { definition, connection }: McpCall,
    next: (handOver?: McpHandOver) => Promise<McpResult>,
  ): Promise<McpResult> {
    const plan = taskPlanOf(definition);
    if (plan?.isRequired) connection.require('tasks');
    if (!plan || !connection.supports('tasks')) return next();
    return next({
      when: plan.isManual ? 'requested' : 'now',
      to: async (call, state) => {
        const { records, callers } = this.started;
        const taskId = randomUUID();
        const about = { taskId, tool: call.name, account: connection.account, ...ownerOf(connection) };
        try {
          const payload = writePayload(call, await callers.keep(taskId, connection));
          return { resultType: 'task', ...describeTask(await records.create(about, payload, state)) };
        } catch (error) {
          void this.forgetIfOver(taskId);
          throw error;
        }
      },
    });
  }

  @McpMethod('tasks/get', ABOUT_A_TASK)
  async get(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<McpResult> {
    const task = await this.find(params as Params, connection);
    await this.started.records.requeueIfStalled(task);
    return describeTask(task);
  }

  @McpMethod('tasks/update', ABOUT_A_TASK)
  async update(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<void> {
    const { taskId } = await this.find(params as Params, connection);
    const responses = (params as Params).inputResponses;
    if (typeof responses !== 'object' || responses === null || Array.isArray(responses))
      throw new McpException(McpErrorCode.InvalidParams, 'inputResponses must be an object');
    await this.started.records.updateFirmly(taskId, (task) => {
      const state = this.started.server.answer(task, responses as Params);
      return state && paused(task, state);
    });
  }

  @McpMethod('tasks/cancel', ABOUT_A_TASK)
  async cancel(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<void> {
    await this.started.records.updateFirmly(
      (await this.find(params as Params, connection)).taskId,
      cancelled,
    );
  }

  onStart(server: McpServerHandle): Promise<void> {
    const { options } = this;
    const { tasks: runner } = options;
    const backend = runner?.open(options.serverId) ?? new MemoryTaskBackend(server);
    const records = new TaskRecords(options, backend, server.cap('maxTasks', options.maxTasks));
    const callers = runner?.isShared
      ? new CapturedCallers(runner.context!, server, this.state)
      : new LocalCallers();
    const worker = new TaskWorker(options, server, records, callers);
    const watchers = new TaskWatchers(records);
    this.parts = {
      server,
      backend,
      records,
      callers,
      worker,
      watchers,
      access: new TaskAccess(server, records),
    };
    return backend.start({
      work: (job) => worker.work(job),
      onChange: (taskId) => {
        worker.notice(taskId);
        watchers.refresh(taskId);
        void this.forgetIfOver(taskId);
      },
    });
  }

  async onStop(_server: McpServerHandle, drained: Promise<void>): Promise<void> {
    if (!this.parts) return;
    const { backend, worker, watchers } = this.parts;
    const { tasks, taskShutdownTimeout, shutdownTimeout } = this.options;
    backend.stop();
    // Nobody could fetch the result of a task that ends with this process.
    await Promise.all([drained, worker.drain(tasks?.isShared ? taskShutdownTimeout : shutdownTimeout)]);
    watchers.close();
    await backend.close();
  }

  onRevoke(principal: string): Promise<void> {
    return this.started.records.removeAllOf(ownerDigest(principal));
  }

  count(what: McpCounted): Promise<number> | undefined {
    if (what !== 'tasks' && what !== 'queuedTasks') return undefined;
    return this.started.backend.count().then(({ stored, queued }) => (what === 'tasks' ? stored : queued));
  }

  private async forgetIfOver(taskId: string): Promise<void> {
    const { callers, records } = this.started;
    if (!(callers instanceof LocalCallers) || !callers.kept.has(taskId)) return;
    const task = await records.read(taskId).catch(() => undefined);
    if (!task || isOver(task)) callers.kept.delete(taskId);
  }

  private find({ taskId }: Params, connection: McpConnection): Promise<TaskState> {
    if (typeof taskId !== 'string')
      throw new McpException(McpErrorCode.InvalidParams, '"taskId" must be a string');
    return this.started.access.find(taskId, connection);
  }

  private async watch(subscription: McpSubscription): Promise<void> {
    const { key, connection } = subscription;
    connection.require('tasks');
    await this.find({ taskId: key }, connection);
    this.started.watchers.add(subscription);
  }
}

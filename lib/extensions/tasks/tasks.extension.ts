import { McpConnection } from '../../context/mcp-connection.js';
import type {
  McpCall,
  McpHandOver,
  McpHooks,
  McpServerHandle,
  McpSubscription,
} from '../../core/extension-api.js';
import type { McpMethodOptions } from '../../decorators/definition-options.js';
import { McpExtension } from '../../decorators/mcp-extension.decorator.js';
import { McpMethod } from '../../decorators/method.decorators.js';
import { McpContext, McpParams } from '../../decorators/parameter.decorators.js';
import type { McpDefinition } from '../../options/module-options.js';
import { McpErrorCode, McpException } from '../../protocol/exceptions.js';
import type { McpResult } from '../../protocol/wire-types.js';
import type { McpTaskBackend } from '../../store/task-runner.contract.js';
import { MemoryTaskBackend } from './memory.backend.js';
import { ownerOf, TaskAccess } from './task-access.js';
import { checkTask, type TaskOptions, taskPlanOf } from './task-options.js';
import { writePayload } from './task-payload.js';
import { TaskRecords } from './task-records.js';
import { cancelled, describeTask, paused, type TaskState } from './task-state.js';
import { TaskWatchers } from './task-watchers.js';
import { TaskWorker } from './task-worker.js';

const DECLARATION = { id: 'io.modelcontextprotocol/tasks', era: 'stateless' } as const;
const ABOUT_A_TASK: McpMethodOptions = { isFollowUp: true, nameParam: 'taskId', requires: ['tasks'] };

type Params = Record<string, unknown>;

/** The Tasks extension of one server. */
export class TasksExtension implements McpHooks {
  readonly topics: McpHooks['topics'] = { taskIds: (subscription) => this.watch(subscription) };
  private readonly backend: McpTaskBackend;
  private readonly records: TaskRecords;
  private readonly watchers: TaskWatchers;
  private started: { server: McpServerHandle; access: TaskAccess; worker: TaskWorker } | undefined =
    undefined;

  protected constructor(private readonly options: TaskOptions) {
    this.backend = options.tasks?.open(options.serverId) ?? new MemoryTaskBackend();
    this.records = new TaskRecords(options, this.backend);
    this.watchers = new TaskWatchers(this.records);
  }

  static create(options: TaskOptions): TasksExtension {
    @McpExtension({ ...DECLARATION, serverId: options.serverId })
    class Tasks extends TasksExtension {}
    return new Tasks(options);
  }

  onDefinition(definition: McpDefinition): void {
    checkTask(definition, this.options);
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
        const task = await this.records.create(
          call.name,
          ownerOf(connection),
          writePayload(call, connection),
          state,
        );
        return { resultType: 'task', ...describeTask(task) };
      },
    });
  }

  @McpMethod('tasks/get', ABOUT_A_TASK)
  async get(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<McpResult> {
    const task = await this.find(params as Params, connection);
    await this.records.requeueIfStalled(task);
    return describeTask(task);
  }

  @McpMethod('tasks/update', ABOUT_A_TASK)
  async update(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<void> {
    const { taskId } = await this.find(params as Params, connection, true);
    const responses = (params as Params).inputResponses;
    if (typeof responses !== 'object' || responses === null || Array.isArray(responses))
      throw new McpException(McpErrorCode.InvalidParams, 'inputResponses must be an object');
    await this.records.update(taskId, (task) => {
      const state = this.started!.server.answer(task, responses as Params);
      return state && paused(task, state);
    });
  }

  @McpMethod('tasks/cancel', ABOUT_A_TASK)
  async cancel(
    @McpParams() params: object,
    @McpContext(McpConnection) connection: McpConnection,
  ): Promise<void> {
    await this.records.update((await this.find(params as Params, connection)).taskId, cancelled);
  }

  onStart(server: McpServerHandle): Promise<void> {
    const worker = new TaskWorker(this.options, server, this.records);
    this.started = { server, worker, access: new TaskAccess(server, this.records) };
    return this.backend.start({
      work: (job) => worker.work(job),
      onChange: (taskId) => {
        worker.notice(taskId);
        this.watchers.refresh(taskId);
      },
    });
  }

  async onStop(_server: McpServerHandle, drained: Promise<void>): Promise<void> {
    this.backend.stop();
    await Promise.all([drained, this.started?.worker.drain(this.options.shutdownTimeout)]);
    this.watchers.close();
    await this.backend.close();
  }

  private find({ taskId }: Params, connection: McpConnection, toAnswer = false): Promise<TaskState> {
    if (typeof taskId !== 'string')
      throw new McpException(McpErrorCode.InvalidParams, '"taskId" must be a string');
    return this.started!.access.find(taskId, connection, toAnswer);
  }

  private async watch(subscription: McpSubscription): Promise<void> {
    const { key, connection } = subscription;
    connection.require('tasks');
    await this.find({ taskId: key }, connection);
    this.watchers.add(subscription);
  }
}

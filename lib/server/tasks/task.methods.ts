import type { Memory } from '../../interactions/base.conversation.js';
import { requireFeatures } from '../../protocol/client-features.js';
import { digest } from '../../protocol/digest.js';
import { invalidParams, McpException, ProtocolError } from '../../protocol/exceptions.js';
import { isJsonObject } from '../../protocol/json.js';
import { EMPTY_RESULT, type MethodResult } from '../../protocol/wire-types.js';
import type { Catalog } from '../../registry/catalog.js';
import type { Access } from '../access.js';
import type { CallRunner } from '../call-runner.js';
import { type ClientRequest, stringParam } from '../client-request.js';
import type { CallMethods } from '../methods/call.methods.js';
import { writeOrder } from './task-order.js';
import type { TaskRecords } from './task-records.js';
import { answered, cancelled, describeTask, type TaskState } from './task-state.js';

const TASK_ID = /^[\da-f-]{36}$/;
/** A task that has waited this long may have missed the queue, if an instance died at the wrong moment. */
const REQUEUE_AFTER = 5000;

/** What clients ask of tasks. To anyone but its principal, a task does not exist. */
export class TaskMethods {
  constructor(
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly calls: CallMethods,
    private readonly runner: CallRunner,
    private readonly records: TaskRecords,
  ) {}

  async create(request: ClientRequest, tool: string, memory: Memory): Promise<MethodResult> {
    const task = await this.records.create(tool, this.ownerOf(request), writeOrder(request), memory);
    return { type: 'task', members: describeTask(task) };
  }

  async get(request: ClientRequest): Promise<MethodResult> {
    const task = await this.find(request);
    if (Date.now() - task.updatedAt > REQUEUE_AFTER) await this.records.enqueue(task);
    return { members: describeTask(task) };
  }

  async update(request: ClientRequest): Promise<MethodResult> {
    const { taskId } = await this.find(request);
    const responses = request.params.inputResponses;
    if (!isJsonObject(responses)) throw invalidParams('inputResponses must be an object');
    await this.records.update(taskId, (task) => answered(task, responses));
    return EMPTY_RESULT;
  }

  async cancel(request: ClientRequest): Promise<MethodResult> {
    await this.records.update((await this.find(request)).taskId, cancelled);
    return EMPTY_RESULT;
  }

  async find(request: ClientRequest, given?: string): Promise<TaskState> {
    requireFeatures(request, ['tasks']);
    const taskId = given ?? stringParam(request.params, 'taskId');
    const task = TASK_ID.test(taskId) ? await this.records.read(taskId) : undefined;
    if (!task || (task.owner !== this.ownerOf(request) && !(await this.isOwnerByGuards(request, task))))
      throw invalidParams('Task not found: it has expired, or it never existed');
    const tool = this.catalog.get('tool', task.tool);
    if (tool) this.access.requireScopes(tool, request.exchange);
    return task;
  }

  /** A guard on the tool itself may be what tells who the caller is. */
  private async isOwnerByGuards(request: ClientRequest, task: TaskState): Promise<boolean> {
    const tool = this.catalog.get('tool', task.tool);
    const order = await this.records.readOrder(task.taskId);
    if (!tool || !order) return false;
    let isOwner = false;
    try {
      await this.runner.guarded(request, this.calls.toolErrand(tool, order.arguments), async () => {
        isOwner = task.owner === this.ownerOf(request);
        return EMPTY_RESULT;
      });
    } catch (error) {
      if (!(error instanceof McpException) || (error instanceof ProtocolError && error.status === 401))
        throw error;
    }
    return isOwner;
  }

  private ownerOf({ exchange }: ClientRequest): string {
    return digest(this.access.principalOf(exchange));
  }
}

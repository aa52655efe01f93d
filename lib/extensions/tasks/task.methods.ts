import { type ClientRequest, stringParam } from '../../core/client-request.js';
import type { Memory } from '../../interactions/base.conversation.js';
import { requireFeatures } from '../../protocol/client-features.js';
import { invalidParams } from '../../protocol/protocol-errors.js';
import { EMPTY_RESULT, type MethodResult } from '../../protocol/wire-types.js';
import { isJsonObject } from '../../utils/json.js';
import type { TaskAccess } from './task-access.js';
import { writePayload } from './task-payload.js';
import type { TaskRecords } from './task-records.js';
import { answered, cancelled, describeTask, type TaskState } from './task-state.js';

/** What clients ask of tasks. */
export class TaskMethods {
  constructor(
    private readonly access: TaskAccess,
    private readonly records: TaskRecords,
  ) {}

  async create(request: ClientRequest, tool: string, memory: Memory): Promise<MethodResult> {
    const task = await this.records.create(tool, this.access.ownerOf(request), writePayload(request), memory);
    return { type: 'task', members: describeTask(task) };
  }

  async get(request: ClientRequest): Promise<MethodResult> {
    const task = await this.find(request);
    await this.records.requeueIfStalled(task);
    return { members: describeTask(task) };
  }

  async update(request: ClientRequest): Promise<MethodResult> {
    const { taskId } = await this.find(request, true);
    const responses = request.params.inputResponses;
    if (!isJsonObject(responses)) throw invalidParams('inputResponses must be an object');
    await this.records.update(taskId, (task) => answered(task, responses));
    return EMPTY_RESULT;
  }

  async cancel(request: ClientRequest): Promise<MethodResult> {
    await this.records.update((await this.find(request)).taskId, cancelled);
    return EMPTY_RESULT;
  }

  private find(request: ClientRequest, toAnswer?: boolean): Promise<TaskState> {
    requireFeatures(request, ['tasks']);
    return this.access.find(request, stringParam(request.params, 'taskId'), toAnswer);
  }
}

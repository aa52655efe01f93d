import { HttpStatus } from '@nestjs/common';
import { type Access, ANONYMOUS, CREDENTIAL_HEADER } from '../../core/access.js';
import { callFor, type CallExecutor } from '../../core/call-executor.js';
import type { Catalog } from '../../core/catalog.js';
import type { ClientRequest } from '../../core/client-request.js';
import type { ToolDefinition } from '../../core/definition.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import { internalError, invalidParams, unavailable } from '../../protocol/protocol-errors.js';
import { concludeFailure, describeError, statusOf } from '../../results/error-results.js';
import { digest } from '../../utils/digest.js';
import { canonicalJson } from '../../utils/json.js';
import type { TaskRecords } from './task-records.js';
import type { TaskOwner, TaskState } from './task-state.js';

const TASK_ID = /^[\da-f-]{36}$/;
const DENIALS: readonly unknown[] = [HttpStatus.FORBIDDEN, HttpStatus.NOT_FOUND];

/** To anyone but its principal, a task does not exist. */
export class TaskAccess {
  constructor(
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly calls: CallMethods,
    private readonly runner: CallExecutor,
    private readonly records: TaskRecords,
  ) {}

  ownerOf({ exchange }: ClientRequest): TaskOwner {
    const principal = this.access.principalOf(exchange);
    if (principal !== ANONYMOUS) return { owner: digest(principal) };
    const credentials = Object.entries(exchange.request.headers).filter(([name]) =>
      CREDENTIAL_HEADER.test(name),
    );
    return { owner: digest(principal), credentials: digest(canonicalJson(Object.fromEntries(credentials))) };
  }

  /** With `toAnswer`, the tool's guards must pass again, as in each round of an ordinary call. */
  async find(request: ClientRequest, taskId: string, toAnswer = false): Promise<TaskState> {
    const task = TASK_ID.test(taskId) ? await this.records.read(taskId) : undefined;
    const tool = task && this.catalog.get('tool', task.tool);
    if (!task || !(await this.isOwner(request, task, tool, toAnswer)))
      throw invalidParams('Task not found: it has expired, or it never existed');
    request.exchange.endpoint?.markCounted();
    if (tool) this.access.requireScopes(tool, request.exchange);
    return task;
  }

  /** The tool's own guards may be what knows the caller. A poll runs them only if need be, since one may be a rate limit. */
  private async isOwner(
    request: ClientRequest,
    task: TaskState,
    tool: ToolDefinition | undefined,
    toAnswer: boolean,
  ): Promise<boolean> {
    const { owner, credentials } = this.ownerOf(request);
    const isKnown = owner === task.owner && credentials === task.credentials;
    if (isKnown && !toAnswer) return true;
    // During a rolling deploy, another instance has the tool and its guards.
    if (isKnown && !tool) throw unavailable(`This instance has no tool named ${task.tool}`);
    const payload = await this.records.readPayload(task.taskId);
    if (!tool || !payload) return false;
    const call = callFor(request, this.calls.toolTarget(tool, payload.arguments));
    const isAdmitted = await this.runner.supervise(call, {
      timeout: tool.options.timeout,
      async work() {
        await (await tool.invoker.open(call)).authorize({ isCounted: false });
        return true;
      },
      conclude(error) {
        if (!isKnown && DENIALS.includes(statusOf(error))) return false;
        // Anything else may pass, and a client that is told "not found" gives the task up.
        concludeFailure(error, call);
        throw internalError(describeError(error));
      },
    });
    return isAdmitted && this.ownerOf(request).owner === task.owner;
  }
}

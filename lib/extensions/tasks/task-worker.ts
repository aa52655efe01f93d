import { setTimeout as sleep } from 'node:timers/promises';
import { callFor, type CallExecutor, workOf } from '../../core/call-executor.js';
import type { Catalog } from '../../core/catalog.js';
import type { ToolDefinition } from '../../core/definition.js';
import type { CallMethods } from '../../core/methods/call.methods.js';
import { toWireError } from '../../core/reply.js';
import type { Memory } from '../../interactions/base.conversation.js';
import { Pause } from '../../interactions/pause.js';
import { StoredConversation } from '../../interactions/stored.conversation.js';
import type { Settings } from '../../options/settings.js';
import { CallCancelledException, McpErrorCode } from '../../protocol/exceptions.js';
import { internalError } from '../../protocol/protocol-errors.js';
import type { MethodResult } from '../../protocol/wire-types.js';
import { concludeFailure } from '../../results/error-results.js';
import { encodeToolResult } from '../../results/tool-results.js';
import type { McpTaskJob } from '../../store/task-runner.contract.js';
import { logFailure } from '../../utils/logging.js';
import { TaskAttempt } from './task-attempt.js';
import { clientOf, type TaskPayload } from './task-payload.js';
import type { TaskRecords, Transition } from './task-records.js';
import { completed, failed, paused, requeued, type TaskState } from './task-state.js';

const CHECK_PERIOD = 2000;
const CHALLENGE_PERIOD = 2 * CHECK_PERIOD;
/** During a rolling deploy, only some workers have a new tool. */
const LONGEST_WAIT_FOR_TOOL = 10 * 60_000;
const MOST_RESTARTS = 3;

/** Runs the method of a task until it ends or asks. Guards have passed when the task was made. */
export class TaskWorker {
  /** By task. A job that comes again may meet the attempt that still has it. */
  private readonly attempts = new Map<string, Map<TaskAttempt, Promise<void>>>();
  private shutdown: Error | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly calls: CallMethods,
    private readonly runner: CallExecutor,
    private readonly records: TaskRecords,
  ) {}

  work(job: McpTaskJob): Promise<void> {
    const { taskTtl } = this.settings;
    const attempt = new TaskAttempt(job.taskId, this.records, () => this.isClosed);
    const timer = setInterval(() => attempt.check(taskTtl / 2), Math.min(CHECK_PERIOD, taskTtl / 4)).unref();
    const ofTask = this.attempts.get(job.taskId) ?? new Map<TaskAttempt, Promise<void>>();
    const done = this.run(job, attempt)
      .catch((error: unknown) => logFailure('The outcome of a task was not stored', error))
      .finally(() => {
        clearInterval(timer);
        ofTask.delete(attempt);
        if (ofTask.size === 0) this.attempts.delete(job.taskId);
      });
    this.attempts.set(job.taskId, ofTask.set(attempt, done));
    return done;
  }

  notice(taskId: string): void {
    for (const attempt of this.attempts.get(taskId)?.keys() ?? []) attempt.check();
  }

  /** From now on, a task that has not begun goes back to the queue. */
  stop(reason: Error): void {
    this.shutdown = reason;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.attempts.values()].flatMap((ofTask) => [...ofTask.values()]));
  }

  private async run({ taskId, run }: McpTaskJob, attempt: TaskAttempt): Promise<void> {
    const payload = await attempt.persist(() => this.records.readPayload(taskId));
    const task = await this.obtain({ taskId, run }, attempt);
    if (!payload || !task) return;
    const memory = task.memory!;
    let conclusion: Transition = (held) => requeued(held, memory);
    try {
      if (!this.catalog.get('tool', task.tool) && Date.now() - task.createdAt < LONGEST_WAIT_FOR_TOOL)
        await sleep(CHECK_PERIOD);
      else if (!this.shutdown) {
        const outcome = await this.invoke(task.tool, payload, memory, attempt);
        conclusion = (held) =>
          outcome instanceof Pause ? paused(held, outcome, memory) : completed(held, outcome);
      }
    } catch (error) {
      if (error !== this.shutdown || !this.mayRestart(task)) {
        const cause = error instanceof CallCancelledException ? internalError(error.message) : error;
        const wireError = toWireError(cause, `task ${task.tool}`);
        conclusion = (held) => failed(held, wireError);
      }
    }
    await attempt.write(conclusion);
  }

  /** A job also comes again if only its lock ran out, as in an outage, so its worker is asked for a sign of life. */
  private async obtain({ taskId, run }: McpTaskJob, attempt: TaskAttempt): Promise<TaskState | undefined> {
    const isOpen = (task: TaskState): boolean => task.run === run && task.status === 'working';
    for (let hasWaited = false; ; hasWaited = true) {
      const task = await attempt.persist(() =>
        this.records.update(taskId, (found) => {
          if (!isOpen(found) || found.attempt === attempt.id) return undefined;
          if (!found.attempt) return { ...found, attempt: attempt.id };
          return hasWaited && found.isChallenged
            ? this.takeOver(found, attempt.id)
            : { ...found, isChallenged: true };
        }),
      );
      if (!task || !isOpen(task)) return undefined;
      if (task.attempt === attempt.id) return task;
      // A worker that is closing cannot stay to see how the other one ends.
      if (hasWaited && this.isClosed) return undefined;
      await sleep(CHALLENGE_PERIOD);
    }
  }

  private takeOver(task: TaskState, attempt: string): TaskState {
    if (this.mayRestart(task) && task.restarts < MOST_RESTARTS)
      return { ...task, attempt, isChallenged: undefined, restarts: task.restarts + 1 };
    const message = this.mayRestart(task)
      ? `The worker stopped each of the ${MOST_RESTARTS + 1} times that it ran ${task.tool}`
      : `The worker stopped while it ran ${task.tool}, which may have acted in part. It is not run again, since it has no idempotentHint.`;
    return failed(task, { code: McpErrorCode.InternalError, message });
  }

  private mayRestart({ tool }: TaskState): boolean {
    return this.catalog.get('tool', tool)?.isRepeatable ?? false;
  }

  private async invoke(
    name: string,
    payload: TaskPayload,
    memory: Memory,
    attempt: TaskAttempt,
  ): Promise<MethodResult | Pause> {
    const tool: ToolDefinition | undefined = this.catalog.get('tool', name);
    if (!tool) throw internalError(`The worker has no tool named ${name}`);
    const target = this.calls.toolTarget(tool, payload.arguments);
    const call = callFor(clientOf(payload), target);
    attempt.call = call;
    call.onProgress = (done, total, message) =>
      attempt.report(String(message ?? (total === undefined ? done : `${done} of ${total}`)));
    const checkpoint = (): Promise<void> =>
      attempt.write((task) => ({ ...task, memory: { ...task.memory!, once: memory.once } }));
    return this.runner.supervise<MethodResult | Pause>(call, {
      timeout: tool.options.timeout,
      work: async () => {
        const work = workOf(await tool.invoker.open(call), target, (returned) =>
          encodeToolResult(returned, tool.output, call.client.revision),
        );
        await work.validate();
        return new StoredConversation(call, this.settings.maxRounds, memory, checkpoint).execute(work.run);
      },
      conclude: (error) => concludeFailure(error, call),
    });
  }
}

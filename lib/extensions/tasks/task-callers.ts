import { AsyncLocalStorage } from 'node:async_hooks';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpRunOptions } from '../../core/extension-api.js';
import type { TaskPayload } from './task-payload.js';

export type TaskCaller = Pick<McpRunOptions, 'request' | 'auth' | 'principal'>;

/** How a task comes to run as its caller. */
export interface TaskCallers {
  /** Gives what its payload must hold. */
  keep(taskId: string, connection: McpConnection): Promise<string | undefined>;
  runAs<Result>(
    taskId: string,
    payload: TaskPayload,
    run: (caller: TaskCaller) => Promise<Result>,
  ): Promise<Result>;
}

/** In this process a task has the very request and async context of its call. */
export class LocalCallers implements TaskCallers {
  readonly kept: Map<
    string,
    { caller: TaskCaller; inContext: ReturnType<typeof AsyncLocalStorage.snapshot> }
  > = new Map();

  async keep(taskId: string, { request, auth, principal = '' }: McpConnection): Promise<undefined> {
    this.kept.set(taskId, { caller: { request, auth, principal }, inContext: AsyncLocalStorage.snapshot() });
  }

  async runAs<Result>(
    taskId: string,
    _payload: TaskPayload,
    run: (caller: TaskCaller) => Promise<Result>,
  ): Promise<Result> {
    const kept = this.kept.get(taskId);
    if (!kept) throw new Error('The process that took this task has ended');
    return kept.inContext(run, kept.caller);
  }
}

import type { McpCallState } from '../../core/extension-api.js';
import type { McpResult } from '../../protocol/wire-types.js';

export const TASK_FORMAT = 1;
const POLL_INTERVAL = 1000;

export interface TaskError {
  readonly code: number;
  readonly message: string;
  readonly data?: unknown;
}

export interface TaskOwner {
  /** A digest of the principal. */
  readonly owner: string;
  /** For an anonymous one, a digest of the headers that a guard may have known it by. */
  readonly credentials?: string;
  /** The variables of the endpoint's path, as JSON. */
  readonly place?: string;
}

/** What changes about a task, in format 1. Times are milliseconds since the epoch. */
export interface TaskState extends TaskOwner, McpCallState {
  readonly v: typeof TASK_FORMAT;
  readonly taskId: string;
  readonly tool: string;
  readonly account?: string;
  readonly createdAt: number;
  readonly updatedAt: number;
  readonly expiresAt: number;
  readonly status: 'working' | 'input_required' | 'completed' | 'failed' | 'cancelled';
  readonly statusMessage?: string;
  /** The job that may run the method. */
  readonly run: number;
  /** Set while a worker has the job. It is still set when another finds it, if that worker died. */
  readonly attempt?: string;
  /** Set by a worker that was handed the job again. The one that has it clears this, if it is alive. */
  readonly isChallenged?: boolean;
  readonly restarts: number;

  /** JSON text. */
  readonly result?: string;
  readonly error?: TaskError;
}

const BETWEEN_RUNS = {
  attempt: undefined,
  isChallenged: undefined,
  statusMessage: undefined,
  asked: undefined,
  inputRequests: undefined,
};
const OVER = { ...BETWEEN_RUNS, memory: undefined };

export const isOver = ({ status }: TaskState): boolean => status !== 'working' && status !== 'input_required';

export const awaitsWorker = ({ status, attempt }: TaskState): boolean => status === 'working' && !attempt;

export function requeued(task: TaskState, { memory }: McpCallState): TaskState {
  return { ...task, ...BETWEEN_RUNS, status: 'working', run: task.run + 1, memory };
}

export function completed(task: TaskState, result: McpResult): TaskState {
  return {
    ...task,
    ...OVER,
    status: 'completed',
    result: JSON.stringify({ ...result, resultType: 'complete' }),
  };
}

export function failed(task: TaskState, { code, message, data }: TaskError): TaskState {
  return { ...task, ...OVER, status: 'failed', statusMessage: message, error: { code, message, data } };
}

export function cancelled(task: TaskState): TaskState | undefined {
  return isOver(task) ? undefined : { ...task, ...OVER, status: 'cancelled' };
}

/** Waits for the answers to the open questions, or for a worker if there are none. */
export function paused(task: TaskState, state: McpCallState): TaskState {
  return state.inputRequests
    ? { ...task, ...BETWEEN_RUNS, status: 'input_required', ...state }
    : requeued(task, state);
}

/** The task as clients see it. */
export function describeTask(task: TaskState): McpResult {
  const { taskId, status, statusMessage, createdAt, inputRequests, error, result } = task;
  return {
    taskId,
    status,
    statusMessage,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(task.updatedAt).toISOString(),
    ttlMs: task.expiresAt - createdAt,
    pollIntervalMs: POLL_INTERVAL,
    inputRequests,
    error,
    result: result === undefined ? undefined : (JSON.parse(result) as unknown),
  };
}

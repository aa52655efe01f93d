import type { Memory } from '../../interactions/base.conversation.js';
import { type Asked, type Pause, remember } from '../../interactions/pause.js';
import { joinMembers, type WireError } from '../../protocol/messages.js';
import type { InputRequest, MethodResult } from '../../protocol/wire-types.js';
import { getOwn, type JsonObject, membersOf } from '../../utils/json.js';

export const TASK_FORMAT = 1;
const POLL_INTERVAL = 1000;

export interface TaskOwner {
  /** A digest of the principal. */
  readonly owner: string;
  /** For an anonymous one, a digest of the headers that a guard may have known it by. */
  readonly credentials?: string;
}

/** What changes about a task, in format 1. Times are milliseconds since the epoch. */
export interface TaskState extends TaskOwner {
  readonly v: typeof TASK_FORMAT;
  readonly taskId: string;
  readonly tool: string;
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
  readonly memory?: Memory;
  readonly asked?: Asked;
  readonly inputRequests?: Record<string, InputRequest>;
  /** JSON text. */
  readonly result?: string;
  readonly error?: WireError;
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

export function requeued(task: TaskState, memory: Memory | undefined): TaskState {
  return { ...task, ...BETWEEN_RUNS, status: 'working', run: task.run + 1, memory };
}

export function completed(task: TaskState, { members, meta }: MethodResult): TaskState {
  const result = `{${joinMembers(members, membersOf({ resultType: 'complete', _meta: meta }))}}`;
  return { ...task, ...OVER, status: 'completed', result };
}

export function failed(task: TaskState, error: WireError): TaskState {
  return { ...task, ...OVER, status: 'failed', statusMessage: error.message, error };
}

export function cancelled(task: TaskState): TaskState | undefined {
  return isOver(task) ? undefined : { ...task, ...OVER, status: 'cancelled' };
}

export function paused(task: TaskState, { requests, asked }: Pause, memory: Memory): TaskState {
  if (Object.keys(requests).length === 0) return requeued(task, memory);
  // A key is never used twice in a task, not even when its question is asked again.
  const rekeyed = <Value>(byKey: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(byKey).map(([key, value]) => [`${key}.${memory.round}`, value]));
  return {
    ...task,
    ...BETWEEN_RUNS,
    status: 'input_required',
    memory,
    asked: rekeyed(asked),
    inputRequests: rekeyed(requests),
  };
}

/** Takes the answers to open questions, and ignores the others. */
export function answered(task: TaskState, responses: JsonObject): TaskState | undefined {
  const { memory, asked, inputRequests } = task;
  if (!memory || !asked || !inputRequests) return undefined;
  const unanswered = <Value>(byKey: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(byKey).filter(([key]) => getOwn(responses, key) == null));
  const left = Object.keys(unanswered(asked)).length;
  if (left === Object.keys(asked).length) return undefined;
  remember(memory, asked, responses);
  return left === 0
    ? requeued(task, memory)
    : { ...task, asked: unanswered(asked), inputRequests: unanswered(inputRequests) };
}

/** The task as clients see it. */
export function describeTask(task: TaskState): string {
  const { taskId, status, statusMessage, createdAt, inputRequests, error, result } = task;
  const members = membersOf({
    taskId,
    status,
    statusMessage,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(task.updatedAt).toISOString(),
    ttlMs: task.expiresAt - createdAt,
    pollIntervalMs: POLL_INTERVAL,
    inputRequests,
    error,
  });
  return result ? `${members},"result":${result}` : members;
}

import type { ToolOptions } from '../../options/definition-options.js';
import type { McpDefinition, McpModuleOptions } from '../../options/module-options.js';

/** The server's options that concern tasks, with their defaults. */
export interface TaskOptions extends Pick<McpModuleOptions, 'tasks' | 'store'> {
  readonly serverId: string;
  readonly taskTtl: number;
  readonly maxTasks: number;
  readonly shutdownTimeout: number;
  readonly taskShutdownTimeout: number;
}

/** Where the app keeps something of a request that no other process can see. */
export interface RequestState {
  cls(): unknown;
  openScope(request: object): void;
  sharesScopeWithGuards(definition: McpDefinition): boolean;
}

export interface TaskPlan {
  readonly isRequired: boolean;
  readonly isManual: boolean;
}

/** `undefined` for a definition that never runs as a task. */
export function taskPlanOf({ kind, options }: McpDefinition): TaskPlan | undefined {
  const { task } = options as ToolOptions;
  if (kind !== 'tool' || !task) return undefined;
  const { mode, start = 'auto' } = typeof task === 'object' ? task : { mode: task };
  if (mode !== 'optional' && mode !== 'required') throw new Error('task: must be one of optional, required');
  if (start !== 'auto' && start !== 'manual') throw new Error('task: must be one of auto, manual');
  return { isRequired: mode === 'required', isManual: start === 'manual' };
}

export function checkTask(
  definition: McpDefinition,
  { store, tasks }: TaskOptions,
  state: RequestState,
): void {
  const plan = taskPlanOf(definition);
  if (!plan) return;
  const { mrtrMode, asks } = definition;
  if (mrtrMode !== 'replay' && (asks || plan.isManual))
    throw new Error(
      `task: the method starts again after ${asks ? 'each answer' : 'startTask()'}, so it must say that it may: give it readOnlyHint, idempotentHint or mrtrMode: 'replay'`,
    );
  if (tasks?.isShared && tasks.context === 'user' && state.sharesScopeWithGuards(definition))
    throw new Error(
      "task: what its guards leave in a request-scoped provider would not reach the worker; give the runner context: { capture, restore } in place of 'user'",
    );
  if (store?.isShared && !tasks?.isShared)
    throw new Error(
      'task: with a shared store, other instances must see tasks too; set the tasks option to a BullMqTaskRunner',
    );
}

export const mayRestart = ({ annotations }: McpDefinition): boolean =>
  !!(annotations?.readOnlyHint || annotations?.idempotentHint);

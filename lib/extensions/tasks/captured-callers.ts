import { AsyncResource } from 'node:async_hooks';
import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { Logger } from '@nestjs/common';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpServerHandle } from '../../core/extension-api.js';
import type { McpRequest } from '../../options/module-options.js';
import type { McpTaskContext } from '../../store/task-runner.contract.js';
import type { TaskCaller, TaskCallers } from './task-callers.js';
import type { RequestState } from './task-options.js';
import type { TaskPayload } from './task-payload.js';
import {
  forbid,
  outlineOf,
  propertyNamesOf,
  requestFrom,
  requestOfFormat1,
  type RequestOutline,
} from './task-request.js';

const logger = new Logger('McpTasks');

/** As much of nestjs-cls's `ClsService` as is used. */
interface ClsService {
  isActive(): boolean;
  get(): object;
  runWith<Result>(store: object, run: () => Result): Result;
}

interface Sealed {
  /** In V8's format, which keeps dates, sets, maps and bigints. */
  readonly saved: string;
  readonly principal: string;
  readonly outline: RequestOutline;
  readonly clsKeys?: string[];
}

const USER_ONLY: McpTaskContext<unknown, McpRequest> = {
  capture: ({ user, auth }: McpRequest) => ({ user, auth }),
  restore: (saved, request, run) => (Object.assign(request, saved), run()),
};

/** On a shared runner a task has what the app's `context` captured. Reading anything else that its caller had throws. */
export class CapturedCallers implements TaskCallers {
  private readonly context: McpTaskContext<unknown, McpRequest>;
  private readonly cls: ClsService | undefined;

  constructor(
    context: McpTaskContext<unknown, McpRequest> | 'user',
    private readonly server: McpServerHandle,
    private readonly state: RequestState,
  ) {
    this.cls = state.cls() as ClsService | undefined;
    this.context = context === 'user' ? USER_ONLY : context;
  }

  async keep(taskId: string, { request, principal = '' }: McpConnection): Promise<string> {
    const { cls } = this;
    const sealed: Sealed = {
      saved: serialize(toStorable(await this.context.capture(request))).toString('base64'),
      principal,
      outline: outlineOf(request),
      clsKeys: cls?.isActive() ? Object.keys(cls.get()) : undefined,
    };
    return this.server.seal(sealed, bindingOf(taskId));
  }

  async runAs<Result>(
    taskId: string,
    { identity, caller }: TaskPayload,
    run: (caller: TaskCaller) => Promise<Result>,
  ): Promise<Result> {
    if (identity) return run({ request: requestOfFormat1(identity), auth: identity.auth });
    const sealed = this.server.open(caller!, bindingOf(taskId)) as Sealed | undefined;
    if (!sealed) throw new Error("This task's caller was sealed with another requestStateSecret");
    const request = requestFrom(sealed.outline);
    this.state.openScope(request);
    let outcome: Promise<Result> | undefined;
    const start = async (): Promise<Result> => {
      const auth = Object.getOwnPropertyDescriptor(request, 'auth')?.value as McpRequest['auth'];
      const work = (): Promise<Result> => run({ request, auth, principal: sealed.principal });
      const { cls } = this;
      if (!cls || !sealed.clsKeys) return work();
      if (!cls.isActive()) return cls.runWith(forbid({}, sealed.clsKeys, 'The nestjs-cls value '), work);
      forbid(cls.get(), sealed.clsKeys, 'The nestjs-cls value ');
      return work();
    };
    try {
      const saved: unknown = deserialize(Buffer.from(sealed.saved, 'base64'));
      // What `restore` stores with `enterWith` must not reach the worker's next task.
      await new AsyncResource('McpTask').runInAsyncScope(() =>
        this.context.restore(saved, request, () => (outcome ??= start())),
      );
    } catch (error) {
      if (!outcome) logger.error(`context.restore failed: ${String(error)}`);
    }
    if (!outcome) throw new Error("The runner's context.restore did not run the task");
    return outcome;
  }
}

const bindingOf = (taskId: string): string => `task ${taskId}`;

/** Classes do not travel, so what their getters and `toJSON` give is kept beside their fields. */
function toStorable(value: unknown, copies: Map<object, unknown> = new Map()): unknown {
  if (typeof value === 'function' || typeof value === 'symbol') return undefined;
  if (
    typeof value !== 'object' ||
    value === null ||
    types.isDate(value) ||
    types.isRegExp(value) ||
    ArrayBuffer.isView(value)
  )
    return value;
  if (copies.has(value)) return copies.get(value);
  const copy = (child: unknown): unknown => toStorable(child, copies);
  if (types.isMap(value)) return new Map([...value].map(([key, child]) => [copy(key), copy(child)]));
  if (types.isSet(value)) return new Set([...value].map(copy));
  if (Array.isArray(value)) return Array.from(value, copy);
  const json: unknown = (value as { toJSON?: () => unknown }).toJSON?.();
  if (json !== undefined && (typeof json !== 'object' || Array.isArray(json))) return copy(json);
  const fields: Record<string, unknown> = {};
  copies.set(value, fields);
  // An ORM's document keeps its connection and schema under such names.
  const names = propertyNamesOf(value).filter((name) => !json || !/^[$_]/.test(name));
  const own = json ? names.filter((name) => Object.hasOwn(value, name)) : names;
  for (const [name, child] of [
    ...own.map((key) => [key, Reflect.get(value, key)]),
    ...Object.entries(json ?? {}),
  ])
    if (typeof child !== 'function')
      Object.defineProperty(fields, name, { value: copy(child), enumerable: true, configurable: true });
  return fields;
}

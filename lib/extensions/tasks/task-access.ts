import { hash } from 'node:crypto';
import { HttpException, HttpStatus } from '@nestjs/common';
import type { McpConnection } from '../../context/mcp-connection.js';
import type { McpServerHandle } from '../../core/extension-api.js';
import type { McpRequest } from '../../options/module-options.js';
import {
  McpErrorCode,
  McpException,
  McpUnavailableException,
  ToolCallException,
} from '../../protocol/exceptions.js';
import type { TaskRecords } from './task-records.js';
import type { TaskOwner, TaskState } from './task-state.js';

const TASK_ID = /^[\da-f-]{36}$/;
const DENIALS: readonly unknown[] = [HttpStatus.FORBIDDEN, HttpStatus.NOT_FOUND];

const CREDENTIAL_HEADER = /auth|cookie|token|key|secret|passw|jwt|credential|signature|assertion|session/;

export const ownerDigest = (text: string): string => hash('sha256', text, 'base64url');

function credentialsOf({ headers }: McpRequest): string {
  const credentials = Object.entries(headers)
    .filter(([name]) => CREDENTIAL_HEADER.test(name))
    .toSorted(([a], [b]) => (a < b ? -1 : 1));
  return ownerDigest(JSON.stringify(Object.fromEntries(credentials)));
}

export function ownerOf({ principal, request, pathParams }: McpConnection): TaskOwner {
  return {
    owner: ownerDigest(principal ?? ''),
    credentials: principal === undefined ? credentialsOf(request) : undefined,
    place: JSON.stringify(pathParams),
  };
}

/** An anonymous caller's task belongs to whoever has the same credentials. */
const owns = (task: TaskOwner, { principal, request }: McpConnection): boolean =>
  task.credentials === undefined
    ? task.owner === ownerDigest(principal ?? '')
    : task.credentials === credentialsOf(request);

/** To anyone but its principal, a task does not exist. */
export class TaskAccess {
  constructor(
    private readonly server: McpServerHandle,
    private readonly records: TaskRecords,
  ) {}

  /** The tool's guards must pass again, as in each round of an ordinary call. */
  async find(taskId: string, connection: McpConnection): Promise<TaskState> {
    const task = TASK_ID.test(taskId) ? await this.records.read(taskId) : undefined;
    if (
      task &&
      task.place === JSON.stringify(connection.pathParams) &&
      (await this.isOwner(task, connection))
    )
      return task;
    throw new McpException(McpErrorCode.InvalidParams, 'Task not found: it has expired, or it never existed');
  }

  /** The tool's own guards may be what knows the caller. */
  private async isOwner(task: TaskState, connection: McpConnection): Promise<boolean> {
    const isKnown = owns(task, connection);
    const tool = this.server.getDefinition('tool', task.tool);

    // During a rolling deploy, another instance has the tool and its guards.
    if (isKnown && !tool) throw new McpUnavailableException(`This instance has no tool named ${task.tool}`);
    const payload = await this.records.readPayload(task.taskId);
    if (!tool || !payload) return false;
    try {
      await this.server.authorize({ ...payload, name: task.tool }, connection);
    } catch (error) {
      const isDenial =
        error instanceof HttpException
          ? DENIALS.includes(error.getStatus())
          : error instanceof McpException && !!connection.auth;
      if (!isKnown && isDenial) return false;
      // Anything else may pass, and a client that is told "not found" gives the task up.
      const isForClient =
        error instanceof ToolCallException || (error instanceof HttpException && error.getStatus() < 500);
      throw isForClient ? new McpException(McpErrorCode.InternalError, error.message) : error;
    }
    return owns(task, connection);
  }
}

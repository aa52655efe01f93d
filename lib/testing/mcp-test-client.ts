import { setTimeout as sleep } from 'node:timers/promises';
import type { INestApplicationContext } from '@nestjs/common';
import { findServer } from '../mcp-core.module.js';
import { CallCancelledException, McpErrorCode, McpException } from '../protocol/exceptions.js';
import type { WireError } from '../protocol/messages.js';
import { revisionOf } from '../protocol/revisions.js';
import { canonicalJson, type JsonObject } from '../utils/json.js';
import { initialize } from './initialize.js';
import { ScriptedAnswers } from './scripted-answers.js';
import { TestConnection } from './test-connection.js';
import type { McpContract, McpTestClientOptions, ReceivedMessage, TestToolResult } from './test-types.js';

const TASK_POLL_PERIOD = 5;

/** An MCP client for tests. It goes through the real dispatch, guards included, without a socket. */
export class McpTestClient {
  readonly #connection: TestConnection;
  readonly #answers: ScriptedAnswers;
  readonly #taskMessages: string[] = [];

  private constructor(connection: TestConnection, answers: ScriptedAnswers) {
    this.#connection = connection;
    this.#answers = answers;
  }

  /** Takes a compiled testing module or an application, and initializes it if need be. */
  static async connect(
    app: INestApplicationContext,
    options: McpTestClientOptions = {},
  ): Promise<McpTestClient> {
    await initialize(app);
    const revision = revisionOf(
      options.protocolVersion ?? (options.era === 'session' ? '2025-11-25' : '2026-07-28'),
    );
    const answers = new ScriptedAnswers(options);
    const connection = new TestConnection(findServer(app, options.serverId), revision, answers, options);
    const lists = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
    await (revision.era === 'session'
      ? connection.initialize()
      : connection.exchange('subscriptions/listen', { notifications: lists }));
    return new McpTestClient(connection, answers);
  }

  /** What the server has asked, in order. */
  get questions(): readonly ReceivedMessage[] {
    return this.#answers.questions;
  }

  /** The notifications so far, other than progress and logs. */
  get notifications(): ReceivedMessage[] {
    return this.#connection.notifications.filter(
      ({ method }) => method !== 'notifications/progress' && method !== 'notifications/message',
    );
  }

  /** Under replay, each round reports again. */
  get progress(): { progress: number; total?: number; message?: string }[] {
    return this.received('notifications/progress').map(
      ({ progressToken: _token, ...report }) => report as { progress: number },
    );
  }

  /** The status messages that polling has seen. A task's `Progress` sets them, at most ten times a second. */
  get taskMessages(): readonly string[] {
    return this.#taskMessages;
  }

  /** What `McpLog` has sent so far. */
  get logs(): { level: string; logger: string; data: unknown }[] {
    return this.received('notifications/message') as McpTestClient['logs'];
  }

  /** Any request, through all its rounds and its task. A JSON-RPC error is thrown as an `McpException`; aborting `signal` cancels. */
  async request<Result = JsonObject>(
    method: string,
    params: JsonObject = {},
    signal?: AbortSignal,
  ): Promise<Result> {
    let result = await this.#connection.exchange(method, params, signal);
    while (result.resultType === 'input_required') {
      const inputResponses = await this.#answers.answerAll(result.inputRequests);
      result = await this.#connection.exchange(
        method,
        { ...params, inputResponses, requestState: result.requestState },
        signal,
      );
    }
    return (result.resultType === 'task' ? await this.follow(result.taskId, signal) : result) as Result;
  }

  /** Calls a tool and answers its questions from the scripts. A result with `isError` is returned, not thrown. */
  async callTool<Structured = unknown>(
    name: string,
    args: object = {},
    signal?: AbortSignal,
  ): Promise<TestToolResult<Structured>> {
    const result = await this.request<TestToolResult<Structured>>(
      'tools/call',
      { name, arguments: args },
      signal,
    );
    return { ...result, text: result.content.flatMap(({ text }) => text ?? []).join('\n') };
  }

  /** The prompt's messages. Arguments are strings, as on the wire. */
  getPrompt(
    name: string,
    args: Record<string, string> = {},
  ): Promise<{ description?: string; messages: { role: string; content: JsonObject }[] }> {
    return this.request('prompts/get', { name, arguments: args });
  }

  /** Throws an `McpException` if there is no such resource. */
  readResource(
    uri: string,
  ): Promise<{ contents: { uri: string; mimeType?: string; text?: string; blob?: string }[] }> {
    return this.request('resources/read', { uri });
  }

  /** A tool's view as a host gets it: the document, and its `csp`, `permissions` and the like. */
  async readView(toolName: string): Promise<{ uri: string; html: string; ui: JsonObject }> {
    const tool = (await this.listTools()).find(({ name }) => name === toolName);
    const uri = (tool?._meta as { ui?: { resourceUri?: string } } | undefined)?.ui?.resourceUri;
    if (!uri) throw new Error(`No tool that is listed as ${toolName} has a view`);
    const [{ text, _meta }] = (await this.readResource(uri)).contents as [
      { uri: string; text: string; _meta?: { ui?: JsonObject } },
    ];
    return { uri, html: text, ui: _meta?.ui ?? {} };
  }

  /** The suggestions for an argument, given what was typed and the other arguments. */
  async complete(
    target: { argument: string } & ({ prompt: string } | { uriTemplate: string }),
    typed = '',
    others: Record<string, string> = {},
  ): Promise<string[]> {
    const ref =
      'prompt' in target
        ? { type: 'ref/prompt', name: target.prompt }
        : { type: 'ref/resource', uri: target.uriTemplate };
    const params = { ref, argument: { name: target.argument, value: typed }, context: { arguments: others } };
    return (await this.request<{ completion: { values: string[] } }>('completion/complete', params))
      .completion.values;
  }

  /** Its updates then appear in `notifications`. */
  async subscribe(uri: string): Promise<void> {
    if (this.#connection.revision.era === 'session')
      return void (await this.request('resources/subscribe', { uri }));
    const granted = await this.request<{ notifications: { resourceSubscriptions: string[] } }>(
      'subscriptions/listen',
      { notifications: { resourceSubscriptions: [uri] } },
    );
    if (granted.notifications.resourceSubscriptions.length === 0)
      throw new McpException(McpErrorCode.InvalidParams, `The server refused a subscription to ${uri}`);
  }

  /** Every page of the tools that this caller may see. */
  listTools(): Promise<JsonObject[]> {
    return this.list('tools/list', 'tools');
  }

  /** Every page of the prompts that this caller may see. */
  listPrompts(): Promise<JsonObject[]> {
    return this.list('prompts/list', 'prompts');
  }

  /** Every page of the resources that this caller may see. */
  listResources(): Promise<JsonObject[]> {
    return this.list('resources/list', 'resources');
  }

  /** Every page of the templates that this caller may see. */
  listResourceTemplates(): Promise<JsonObject[]> {
    return this.list('resources/templates/list', 'resourceTemplates');
  }

  /** For a snapshot test, which then shows every change that clients would see. */
  async contract(): Promise<McpContract> {
    const [tools, prompts, resources, resourceTemplates] = await Promise.all([
      this.listTools(),
      this.listPrompts(),
      this.listResources(),
      this.listResourceTemplates(),
    ]);
    return JSON.parse(canonicalJson({ tools, prompts, resources, resourceTemplates })) as McpContract;
  }

  /** Cancels its running calls. Closing the app does as well. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  private async follow(taskId: unknown, signal: AbortSignal | undefined): Promise<unknown> {
    for (; ; await sleep(TASK_POLL_PERIOD)) {
      if (signal?.aborted) await this.request('tasks/cancel', { taskId });
      signal?.throwIfAborted();
      const task = await this.request<{
        status: string;
        statusMessage?: string;
        result?: JsonObject;
        error?: WireError;
        inputRequests?: JsonObject;
      }>('tasks/get', { taskId });
      if (task.statusMessage && task.statusMessage !== this.#taskMessages.at(-1))
        this.#taskMessages.push(task.statusMessage);
      if (task.result) return task.result;
      if (task.error) throw new McpException(task.error.code, task.error.message, task.error.data);
      if (task.status === 'cancelled') throw new CallCancelledException('The task was cancelled');
      if (task.inputRequests)
        await this.request('tasks/update', {
          taskId,
          inputResponses: await this.#answers.answerAll(task.inputRequests),
        });
    }
  }

  private async list(method: string, member: string, cursor?: unknown): Promise<JsonObject[]> {
    const page = await this.request(method, { cursor });
    return [
      ...(page[member] as JsonObject[]),
      ...(page.nextCursor ? await this.list(method, member, page.nextCursor) : []),
    ];
  }

  private received(wanted: string): JsonObject[] {
    return this.#connection.notifications
      .filter(({ method }) => method === wanted)
      .map(({ params }) => params);
  }
}

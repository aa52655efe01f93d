import { NO_CHANNEL } from '../context/exchange.js';
import type { McpConnection } from '../context/mcp-connection.js';
import type { Memory } from '../interactions/base.conversation.js';
import { type Asked, Pause, remember } from '../interactions/pause.js';
import { StoredConversation } from '../interactions/stored.conversation.js';
import type { Settings } from '../options/settings.js';
import { withoutRawJson } from '../protocol/encoding.js';
import { CallCancelledException, McpException } from '../protocol/exceptions.js';
import { internalError } from '../protocol/protocol-errors.js';
import { revisionOf } from '../protocol/revisions.js';
import { randomId } from '../utils/digest.js';
import { getOwn, type JsonObject } from '../utils/json.js';
import type { Access } from './access.js';
import type { CallExecutor } from './call-executor.js';
import type { Catalog } from './catalog.js';
import {
  type AskingStrategy,
  type CallTarget,
  ClientRequest,
  type Execution,
  pristineArguments,
} from './client-request.js';
import type { McpCallState, McpRunOptions, McpServerHandle, McpStoredCall } from './extension-api.js';
import type { CallMethods } from './methods/call.methods.js';
import { checkResultSize, toWireError } from './reply.js';

/** The call as an extension can keep it. */
export function toStoredCall(
  { request, call, target }: Execution,
  memory: Memory,
): [McpStoredCall, McpCallState] {
  const { revision, info, capabilities, meta } = request;
  return [
    {
      name: call.name,
      arguments: target.sent ? (JSON.parse(target.sent) as unknown) : pristineArguments(request),
      version: revision.version,
      client: { info, capabilities, meta },
    },
    { memory: { ...memory, callId: memory.callId ?? randomId() } },
  ];
}

/** Runs the calls that extensions have taken over. */
export class StoredCalls {
  constructor(
    private readonly settings: Settings,
    private readonly catalog: Catalog,
    private readonly access: Access,
    private readonly calls: CallMethods,
    private readonly executor: CallExecutor,
  ) {}

  authorize(call: McpStoredCall, connection: McpConnection): Promise<void> {
    return this.executor.authorize(connection.client as ClientRequest, this.targetOf(call));
  }

  async run(
    call: McpStoredCall,
    state: McpCallState,
    options: McpRunOptions,
  ): ReturnType<McpServerHandle['run']> {
    const before = state.memory as Memory;
    const memory = structuredClone(before);
    let pause: Pause | undefined;
    const checkpoint = async (): Promise<unknown> =>
      options.onCheckpoint?.({ memory: { ...before, once: memory.once } });
    const asking: AskingStrategy = {
      execute: async (execution) => {
        await execution.validate();
        const outcome = await new StoredConversation(
          execution.call,
          this.settings.maxRounds,
          memory,
          checkpoint,
        ).execute(execution.run);
        if (!(outcome instanceof Pause)) return outcome;
        pause = outcome;
        return { resultType: 'input_required', inputRequests: outcome.requests };
      },
    };
    const { signal, request: callerRequest } = options;
    const { info, capabilities, meta } = call.client;
    const request = new ClientRequest(
      { type: 'request', id: '0', method: 'tools/call', params: { _meta: meta } },
      {
        source: '',
        channel: NO_CHANNEL,
        request: callerRequest,
        auth: options.auth,
        principal: options.principal,
      },
      { revision: revisionOf(call.version), info, capabilities },
      this.access,
      asking,
    );
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => request.cancel(signal.reason as Error));
    try {
      const result = await this.executor.execute(request, this.targetOf(call), { stored: options });
      if (pause && result.resultType) return { state: pausedAt(pause, memory) };
      const plain = withoutRawJson(result);
      checkResultSize(JSON.stringify(plain), this.settings.maxResultBytes);
      return { result: plain };
    } catch (error) {
      if (error === signal?.reason) throw error;
      const { code, message, data } = toWireError(
        error instanceof CallCancelledException ? internalError(error.message) : error,
        `tool ${call.name}`,
      );
      throw new McpException(code, message, data);
    }
  }

  answer(
    { memory, asked = {}, inputRequests = {} }: McpCallState,
    responses: JsonObject,
  ): McpCallState | undefined {
    const unanswered = (byKey: object): JsonObject =>
      Object.fromEntries(Object.entries(byKey).filter(([key]) => getOwn(responses, key) == null));
    const left = Object.keys(unanswered(asked)).length;
    if (left === Object.keys(asked).length) return undefined;
    const next = structuredClone(memory) as Memory;
    remember(next, asked as Asked, responses);
    return left === 0
      ? { memory: next }
      : { memory: next, asked: unanswered(asked), inputRequests: unanswered(inputRequests) };
  }

  private targetOf({ name, arguments: args, version }: McpStoredCall): CallTarget {
    const tool = this.catalog.get('tool', name);
    if (!tool) throw internalError(`This instance has no tool named ${name}`);
    return this.calls.toolTarget(tool, args, revisionOf(version));
  }
}

function pausedAt({ requests, asked }: Pause, memory: Memory): McpCallState {
  if (Object.keys(requests).length === 0) return { memory };
  // A key is never used twice in a call, not even when its question is asked again.
  const rekeyed = (byKey: object): JsonObject =>
    Object.fromEntries(Object.entries(byKey).map(([key, value]) => [`${key}.${memory.round}`, value]));
  return { memory, asked: rekeyed(asked), inputRequests: rekeyed(requests) };
}

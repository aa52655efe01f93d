import type { Call, McpCallKind } from '../context/call.js';
import { Client, type ClientDescription, type ServerIdentity } from '../context/client.js';
import type { Exchange } from '../context/exchange.js';
import { McpConnection } from '../context/mcp-connection.js';
import type { Run } from '../interactions/base.conversation.js';
import { isInputRequired } from '../protocol/exceptions.js';
import type { IncomingRequest } from '../protocol/messages.js';
import { invalidParams } from '../protocol/protocol-errors.js';
import type { Implementation, McpResult } from '../protocol/wire-types.js';
import { refuseArguments } from '../results/argument-errors.js';
import type { Returned } from '../results/envelope.js';
import type { ConvertedInput } from '../schema/input-schema.js';
import { isJsonObject, type JsonObject } from '../utils/json.js';
import { after, type MaybePromise, recover } from '../utils/maybe-promise.js';
import type { Definition, MethodDefinition } from './definition.js';
import type { McpHandOver } from './extension-api.js';
import type { Invocation } from './invoker.js';

/** A request after a codec has decoded it. Nothing that follows knows how it travelled. */
export class ClientRequest extends Client {
  /** A later round of a call, which a rate limit does not count again. */
  isFollowUp = false;
  /** Once a definition's method has begun, the request must not be sent again. */
  hasRun = false;
  /** Set while part of the client's description waits until guards have said who the caller is. It fills that in. */
  identify: (() => MaybePromise<void>) | undefined = undefined;
  /** What its codec must undo once it is answered. */
  release: (() => void) | undefined = undefined;
  private calls: Call[] | undefined = undefined;
  private cancellation: Error | undefined = undefined;
  readonly id: string;
  readonly method: string;
  readonly params: JsonObject;

  constructor(
    { id, method, params }: IncomingRequest,
    exchange: Exchange,
    description: ClientDescription,
    server: ServerIdentity,
    readonly asking: AskingStrategy,
  ) {
    super(server, exchange, metaOf(params), description);
    this.id = id;
    this.method = method;
    this.params = params;
  }

  get connection(): McpConnection {
    return new McpConnection(() => ({ client: this }));
  }

  /** Lets `cancel` reach the call. */
  attach(call: Call): void {
    if (this.cancellation) call.abort(this.cancellation);
    else (this.calls ??= []).push(call);
  }

  cancel(reason: Error): void {
    this.cancellation ??= reason;
    for (const call of this.calls ?? []) call.abort(reason);
  }
}

/** How a method waits for the client's answers. A codec hands its own down with each request. */
export interface AskingStrategy {
  execute(execution: Execution, handOver?: McpHandOver): MaybePromise<McpResult>;
}

/** What a request asks of a definition. */
export interface CallTarget {
  readonly kind: McpCallKind;
  readonly definition: Definition | MethodDefinition;
  readonly input: ConvertedInput;
  /** What guards see, if it is more than the input. */
  readonly args?: JsonObject;
  readonly uri?: string;
  /** The arguments as JSON text, where they are not the request's own. */
  readonly sent?: string;
  toResult(returned: Returned): MaybePromise<McpResult>;
  /** Runs in place of the hooks and the method, for a request that only needs the definition's guards. */
  afterGuards?(invocation: Invocation): MaybePromise<McpResult>;
}

/** A call that its guards have let through, for an asking strategy to run. */
export class Execution {
  readonly call: Call;

  constructor(
    readonly request: ClientRequest,
    readonly target: CallTarget,
    private readonly invocation: Invocation,
    /** False if nothing that the method can reach asks the client, so that it needs no conversation. */
    readonly mayAsk: boolean,
  ) {
    this.call = invocation.call;
  }

  validate(): MaybePromise<void> {
    const { input, definition } = this.target;
    return after(definition.invoker.input.build(input), (values) => {
      refuseArguments(input.issues, this.call.name);
      this.invocation.values = values;
    });
  }

  /** One run of the method. */
  readonly run = (): MaybePromise<McpResult> => {
    if (this.target.kind !== 'method') this.request.hasRun = true;
    return after(this.invocation.run(), this.target.toResult);
  };

  /** Starts a conversation only if the method may ask, or has thrown a request for input, which it is then given. */
  runOrConverse(converse: (run: Run) => MaybePromise<McpResult>): MaybePromise<McpResult> {
    if (this.mayAsk) return converse(this.run);
    return recover(this.run, (error) => {
      if (!isInputRequired(error)) throw error;
      const runs = [() => Promise.reject(error)];
      return converse(() => (runs.pop() ?? this.run)());
    });
  }
}

export function stringParam(params: JsonObject, name: string): string {
  const value = params[name];
  if (typeof value !== 'string') throw invalidParams(`"${name}" must be a string`);
  return value;
}

/** The arguments as the client sent them. The parsed ones may have been changed by the method since. */
export function pristineArguments({ exchange }: ClientRequest): unknown {
  return (JSON.parse(exchange.source) as { params: JsonObject }).params.arguments ?? {};
}

const NO_META: JsonObject = Object.freeze({});

export function metaOf(params: JsonObject): JsonObject {
  return isJsonObject(params._meta) ? params._meta : NO_META;
}

export function readClientInfo(value: unknown): Implementation | undefined {
  return isJsonObject(value) && typeof value.name === 'string'
    ? (value as unknown as Implementation)
    : undefined;
}

import type { ArgumentsHost } from '@nestjs/common';
import type { JsonObject } from '../utils/json.js';
import { Call, type McpCallKind } from './call.js';
import { McpConnection } from './mcp-connection.js';

/** After the request, the response and `next`, which enhancers written for HTTP expect. */
const CALL_INDEX = 3;

/** On the request that a route tool sends. */
export const CALL: unique symbol = Symbol('mcp call');

/** The MCP view of a guard's, an interceptor's or a filter's context. */
export class McpExecutionContext {
  readonly #call: Call;

  private constructor(call: Call) {
    this.#call = call;
  }

  /** `undefined` for a REST request, and for a request to the endpoint that names no tool, prompt or resource. */
  static from(context: ArgumentsHost): McpExecutionContext | undefined {
    const request = context.getArgByIndex<{ [CALL]?: Call; raw?: { [CALL]?: Call } } | undefined>(0);
    const call: unknown = context.getArgByIndex(CALL_INDEX) ?? request?.[CALL] ?? request?.raw?.[CALL];
    return call instanceof Call ? new McpExecutionContext(call) : undefined;
  }

  /** What the request is for. A prompt's or resource's guards also run for its completions and subscriptions. */
  getKind(): McpCallKind {
    return this.#call.kind;
  }

  /** The name of the tool, prompt or resource. */
  getName(): string {
    return this.#call.name;
  }

  /** Converted to their declared JSON types. Guards run before they are validated. */
  getArguments<Arguments = JsonObject>(): Arguments {
    return this.#call.args as Arguments;
  }

  /** Who is calling, and how. */
  getConnection(): McpConnection {
    return new McpConnection(() => this.#call);
  }
}

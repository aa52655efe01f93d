import type { ArgumentsHost } from '@nestjs/common';
import type { JsonObject } from '../protocol/json.js';
import { Call, type McpCallKind } from './call.js';
import { McpConnection } from './mcp-connection.js';

/** After the request, the response and `next`, which enhancers written for HTTP expect. */
const CALL_INDEX = 3;

/** The MCP view of a guard's, an interceptor's or a filter's context. */
export class McpExecutionContext {
  readonly #call: Call;

  private constructor(call: Call) {
    this.#call = call;
  }

  /** For contexts of type `'mcp'`. A global enhancer also runs for the endpoint itself, with type `'http'`. */
  static create(context: ArgumentsHost): McpExecutionContext {
    const call: unknown = context.getArgByIndex(CALL_INDEX);
    if (call instanceof Call) return new McpExecutionContext(call);
    throw new Error(`This context has type "${context.getType()}": check context.getType() === 'mcp' first`);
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

import type { AmbientCall } from '../context/framework-types.js';
import type { McpResult } from '../protocol/wire-types.js';
import type { McpServer } from './mcp-server.js';

/** Calls other tools as the current caller, from a method or an `onCall` hook. */
export class McpCalls {
  readonly #ambient: AmbientCall;
  readonly #servers: Iterable<McpServer>;

  /** @internal */
  constructor(ambient: AmbientCall, servers: Iterable<McpServer>) {
    this.#ambient = ambient;
    this.#servers = servers;
  }

  /**
   * Goes through the tool's filter, scopes, guards, hooks and validation. A denial or a failure that is meant for the
   * model comes back with `isError`, and a JSON-RPC error is thrown. The tool's questions reach the same client.
   */
  async callTool(name: string, args: object = {}): Promise<McpResult> {
    const parent = this.#ambient.current(McpCalls);
    const server = [...this.#servers].find(({ access }) => access === parent.client.server)!;
    return server.nestedCalls.callTool(parent, name, args);
  }
}

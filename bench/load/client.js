import { Connection } from './connection.js';

const COMMON = 'content-type: application/json\r\naccept: application/json, text/event-stream\r\n';
const CAPABILITIES = { elicitation: { form: {} } };
const CLIENT_INFO = { name: 'bench', version: '1' };
export const STATELESS_META = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': CAPABILITIES,
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
};
export const INITIALIZE = {
  protocolVersion: '2025-11-25',
  capabilities: CAPABILITIES,
  clientInfo: CLIENT_INFO,
};

export function check({ status, body }, expected) {
  if (status !== 200 || !body.includes(expected))
    throw new Error(`Expected ${expected}, got ${status} ${body.toString().slice(0, 400)}`);
}

export const messagesIn = (text) =>
  text.startsWith('{')
    ? [JSON.parse(text)]
    : [...text.matchAll(/^data: ?(\{.*)$/gm)].map(([, json]) => JSON.parse(json));

/** One MCP client on one connection. */
export class BenchClient {
  #connections = [];
  #lastId = 0;
  /** Other clients, which close with this one. */
  companions = [];

  constructor(port, era, extraHeaders = '') {
    Object.assign(this, { port, era, headers: COMMON + extraHeaders });
  }

  /** A server closes a connection that idles while the other contenders are measured. */
  connection(index = 0) {
    if (this.#connections[index]?.isClosed ?? true) {
      this.#connections[index]?.close();
      this.#connections[index] = new Connection(this.port);
    }
    return this.#connections[index];
  }

  async initialize() {
    const reply = await this.prepare('initialize', INITIALIZE)();
    check(reply, 'serverInfo');
    this.headers += `mcp-protocol-version: 2025-11-25\r\nmcp-session-id: ${/mcp-session-id: (\S+)/i.exec(reply.head)[1]}\r\n`;
    await this.post({ method: 'notifications/initialized' });
  }

  /** Serializes once, and returns the function that sends it with a new id. */
  prepare(method, params, connection = 0) {
    const isStateless = this.era === 'stateless';
    const name = params.name ?? params.uri ?? params.taskId;
    const mirrored = isStateless
      ? `mcp-protocol-version: 2026-07-28\r\nmcp-method: ${method}\r\n${name ? `mcp-name: ${name}\r\n` : ''}`
      : '';
    const rest = JSON.stringify({
      method,
      params: isStateless ? { ...params, _meta: { ...STATELESS_META, ...params._meta } } : params,
    }).slice(1);
    return async (onData) => {
      const id = ++this.#lastId;
      const reply = await this.connection(connection).request(
        'POST',
        this.headers + mirrored,
        `{"jsonrpc":"2.0","id":${id},${rest}`,
        onData,
      );
      check(reply, `"id":${id}`);
      return reply;
    };
  }

  post(message, connection = 0) {
    return this.connection(connection).request(
      'POST',
      this.headers,
      JSON.stringify({ jsonrpc: '2.0', ...message }),
    );
  }

  close() {
    for (const connection of [...this.#connections, ...this.companions]) connection?.close();
  }
}

import { McpException } from '../protocol/exceptions.js';
import type { WireError } from '../protocol/messages.js';
import { META, type Revision } from '../protocol/revisions.js';
import type { McpServer } from '../server/mcp-server.js';
import { MessageLink } from '../transports/message-link.js';
import type { JsonObject } from '../utils/json.js';
import type { ScriptedAnswers } from './scripted-answers.js';
import type { McpTestClientOptions, ReceivedMessage } from './test-types.js';

interface Pending {
  resolve(result: JsonObject): void;
  reject(error: unknown): void;
}

type Message = Partial<ReceivedMessage> & { id?: number | string; result?: JsonObject; error?: WireError };

const CLIENT_INFO = { name: 'nest-mcp-server-test-client', version: '1' };

/** JSON-RPC with a server in the same process. Every message is JSON text, as on a wire. */
export class TestConnection {
  readonly notifications: ReceivedMessage[] = [];
  private readonly link: MessageLink;
  private readonly pending = new Map<number, Pending>();
  private lastId = 0;

  constructor(
    server: McpServer,
    readonly revision: Revision,
    private readonly answers: ScriptedAnswers,
    private readonly options: McpTestClientOptions,
  ) {
    const headers = Object.fromEntries(
      Object.entries(options.caller?.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
    this.link = new MessageLink(server, (text) => this.receive(JSON.parse(text) as Message), {
      ...options.caller,
      headers,
    });
  }

  async initialize(): Promise<void> {
    await this.exchange('initialize', {
      protocolVersion: this.revision.version,
      capabilities: this.answers.capabilities,
      clientInfo: CLIENT_INFO,
    });
    this.send({ method: 'notifications/initialized' });
    await this.exchange('logging/setLevel', { level: this.options.logLevel ?? 'debug' });
  }

  /** One request. For `subscriptions/listen` it resolves with the acknowledgement. */
  exchange(method: string, params: JsonObject, signal?: AbortSignal): Promise<JsonObject> {
    const id = ++this.lastId;
    const stateless = this.revision.era === 'stateless' && {
      [META.protocolVersion]: this.revision.version,
      [META.clientInfo]: CLIENT_INFO,
      [META.clientCapabilities]: this.answers.capabilities,
      [META.logLevel]: this.options.logLevel ?? 'debug',
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      this.pending.set(id, { resolve, reject });
      signal?.addEventListener('abort', () => this.cancel(id, signal.reason));
      this.send({
        id,
        method,
        params: { ...params, _meta: { progressToken: id, ...stateless, ...(params._meta as JsonObject) } },
      });
    });
  }

  close(): Promise<void> {
    for (const id of this.pending.keys()) this.cancel(id, new Error('The test client was closed'));
    return this.link.end();
  }

  private cancel(id: number, reason: unknown): void {
    this.take(id)?.reject(reason);
    this.send({ method: 'notifications/cancelled', params: { requestId: id } });
  }

  private take(id: unknown): Pending | undefined {
    const pending = this.pending.get(id as number);
    this.pending.delete(id as number);
    return pending;
  }

  private send(message: Message): void {
    this.link.receive(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  private receive({ id, method, params = {}, result, error }: Message): void {
    if (error) this.take(id)?.reject(new McpException(error.code, error.message, error.data));
    else if (method === undefined) this.take(id)?.resolve(result!);
    else if (id !== undefined) {
      this.answers.answer({ method, params }).then(
        (answer) => this.send({ id, result: answer }),
        // A gap in the script is the test's fault, and must not pass for the server's reply.
        (fault: unknown) => this.pending.forEach((_pending, waiting) => this.cancel(waiting, fault)),
      );
    } else if (method === 'notifications/subscriptions/acknowledged') {
      this.take((params._meta as JsonObject)[META.subscriptionId])?.resolve(params);
    } else this.notifications.push({ method, params });
  }
}

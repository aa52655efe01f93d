import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Exchange } from '../../context/exchange.js';
import { errorReply, type Reply } from '../../core/reply.js';
import type { McpAuthInfo } from '../../options/auth-options.js';
import type { McpRequest } from '../../options/module-options.js';
import type { Settings } from '../../options/settings.js';
import {
  checkValueCount,
  decodeText,
  type Incoming,
  parseJson,
  readMessages,
  tooLarge,
} from '../../protocol/messages.js';
import type { McpCap } from '../../store/fair-cap.js';
import { HttpChannel } from './http-channel.js';
import { checkBodyHeaders, readBytes } from './message-body.js';
import { answerPreflight, checkOrigin } from './origin-policy.js';
import { RequestMemory, turnOf } from './request-memory.js';
import { ResourceServer } from './resource-server.js';
import { STATUSES } from './statuses.js';
import { selectionOf } from './toolsets.js';

/** What the gate learnt of a request that it let in. */
export interface AcceptedRequest {
  readonly gate: Gate;
  readonly auth: McpAuthInfo | undefined;
  readonly source: string;
  readonly memory: RequestMemory;
  /** Only a POST has one. */
  readonly message?: Incoming | Incoming[];
  readonly isSelected?: Exchange['isSelected'];
}

export const ACCEPTED_REQUEST = Symbol('mcp accepted');

export type GatedRequest = McpRequest & {
  [ACCEPTED_REQUEST]?: AcceptedRequest;
  body?: unknown;
  rawBody?: Buffer;
  params?: Record<string, string>;
};

const JSON_ONLY = { json: true, stream: false };
const SINGLE_VALUED = ['mcp-protocol-version', 'mcp-session-id', 'mcp-method', 'mcp-name'];

/** A client or a proxy may send a header twice, which Node joins with a comma. */
function joinRepeatedHeaders({ headers }: IncomingMessage): void {
  for (const name of SINGLE_VALUED) {
    const value = headers[name] as string | undefined;
    const copies = value?.includes(', ') ? new Set(value.split(', ')) : undefined;
    if (copies?.size === 1) headers[name] = [...copies][0];
  }
}

/** What comes before the app's middleware, guards and body parser: origin, token and body, in that order. */
export class Gate {
  readonly resourceServer: ResourceServer | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly budget: McpCap,
  ) {
    this.resourceServer = settings.auth && new ResourceServer(settings.auth, settings);
  }

  /** Resolves to `undefined` if it has answered the request itself. It never rejects. */
  async admit(
    request: GatedRequest,
    raw: IncomingMessage,
    response: ServerResponse,
  ): Promise<AcceptedRequest | undefined> {
    try {
      checkOrigin(raw, response, this.settings);
      joinRepeatedHeaders(raw);
      if (raw.method === 'OPTIONS') return void answerPreflight(raw, response);
      const turn = turnOf(raw, response);
      if (turn) await turn;
      let auth: McpAuthInfo | undefined;
      if (this.resourceServer) {
        request.auth = auth = await this.resourceServer.authenticate(raw);
        // For a 401 that the app's own guard and filter write. The endpoint takes it off again.
        response.setHeader(
          'WWW-Authenticate',
          this.resourceServer.challengeFor({ outcome: 'unauthorized' }, !!auth)!,
        );
      }
      const memory = new RequestMemory(this.budget, request, response);
      if (raw.method !== 'POST') {
        memory.holdBody(0);
        return (request[ACCEPTED_REQUEST] = { gate: this, auth, memory, source: '' });
      }
      checkBodyHeaders(raw);
      const source = raw.readableEnded
        ? this.textOfParsed(request.body ?? (raw as GatedRequest).body)
        : decodeText((request.rawBody = await readBytes(raw, this.settings.maxBodyBytes, memory)));
      memory.holdBody(source.length, checkValueCount(source, this.settings.maxBodyValues));
      return (request[ACCEPTED_REQUEST] = {
        gate: this,
        auth,
        memory,
        source,
        isSelected: selectionOf(raw.url!),
        message: readMessages((request.body = parseJson(source)), source),
      });
    } catch (error) {
      const reply = errorReply(undefined, error);
      response.removeHeader('WWW-Authenticate');
      new HttpChannel(response, JSON_ONLY, 0).finish(
        STATUSES[reply.outcome],
        reply.body,
        this.headersFor(reply, raw),
      );
      return undefined;
    }
  }

  headersFor(reply: Reply, { headers: given }: IncomingMessage): OutgoingHttpHeaders {
    const headers: OutgoingHttpHeaders = {};
    if (reply.issuedId !== undefined) headers['Mcp-Session-Id'] = reply.issuedId;
    if (reply.outcome === 'answered') return headers;
    const challenge =
      this.resourceServer?.challengeFor(reply, given.authorization !== undefined) ??
      (reply.outcome === 'unauthorized' ? 'Bearer' : undefined);
    if (challenge) headers['WWW-Authenticate'] = challenge;
    if (reply.outcome === 'unavailable') headers['Retry-After'] = '1';
    return headers;
  }

  /** Serverless hosts read the body before the app sees the request. */
  private textOfParsed(body: unknown): string {
    const text =
      body instanceof Uint8Array
        ? decodeText(body)
        : typeof body === 'string'
          ? body
          : (JSON.stringify(body) ?? '');
    if (Buffer.byteLength(text) > this.settings.maxBodyBytes) throw tooLarge(this.settings.maxBodyBytes);
    return text;
  }
}

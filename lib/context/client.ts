import type { Revision } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation, McpLogLevel } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { Caller, Exchange } from './exchange.js';

/** What a client has said of itself, in a handshake or in the request. */
export interface ClientDescription {
  readonly revision: Revision;
  readonly info: Implementation | undefined;
  readonly capabilities: ClientCapabilities;
  readonly sessionId?: string;
  /** `undefined` asks for no messages. */
  readonly logLevel?: McpLogLevel;
}

/** The server that a client speaks to. */
export interface ServerIdentity {
  readonly serverId: string;
  principalOf(caller: Caller): string;
  accountOf(caller: Caller): string;
  mayHaveBeenAnonymous(principal: string): boolean;
}

/** The client of one request, whatever its era. */
export class Client implements ClientDescription {
  revision: Revision;
  info: Implementation | undefined;
  capabilities: ClientCapabilities;
  sessionId: string | undefined;
  logLevel: McpLogLevel | undefined;

  constructor(
    readonly server: ServerIdentity,
    readonly exchange: Exchange,
    readonly meta: JsonObject,
    description: ClientDescription,
  ) {
    this.revision = description.revision;
    this.info = description.info;
    this.capabilities = description.capabilities;
    this.sessionId = description.sessionId;
    this.logLevel = description.logLevel;
  }
}

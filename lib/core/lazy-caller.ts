import type { ServerIdentity } from '../context/client.js';
import type { Exchange } from '../context/exchange.js';
import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpCaller, McpRequest } from '../options/module-options.js';

/** What `filter` and `instructions` get. Its principal is found when it is read, since that can fail. */
export class LazyCaller implements McpCaller {
  /** Its own property, so that a copy has it too, and one getter for all, which keeps no request in memory. */
  static readonly #PRINCIPAL: PropertyDescriptor = {
    enumerable: true,
    get(this: LazyCaller): string | undefined {
      return (this.#principal ??= this.#server.principalOf(this.#exchange)) || undefined;
    },
  };

  declare readonly principal: string | undefined;
  readonly auth: McpAuthInfo | undefined;
  readonly request: McpRequest;
  readonly #exchange: Exchange;
  readonly #server: ServerIdentity;
  #principal: string | undefined = undefined;

  constructor(exchange: Exchange, server: ServerIdentity) {
    this.auth = exchange.auth;
    this.request = exchange.request;
    this.#exchange = exchange;
    this.#server = server;
    Object.defineProperty(this, 'principal', LazyCaller.#PRINCIPAL);
  }
}

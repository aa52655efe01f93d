import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpRequest } from '../options/module-options.js';
import { CLIENT_FEATURES, type ClientFeature, requireFeatures } from '../protocol/client-features.js';
import type { ProtocolEra, ProtocolVersion } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import type { Client } from './client.js';

/** Who is calling, and how. */
export class McpConnection {
  readonly #source: () => { readonly client: Client };

  /** @internal */
  constructor(source: () => { readonly client: Client }) {
    this.#source = source;
  }

  /** @internal */
  get client(): Client {
    return this.#source().client;
  }

  /** Tells the servers of one app apart. */
  get serverId(): string {
    return this.client.server.serverId;
  }

  /** Whether the request came over HTTP. If not, it came over stdio or from the test kit, or it is a stored call. */
  get isHttp(): boolean {
    return this.client.exchange.headers !== undefined;
  }

  /** The owner of the caller's sessions and tasks, as far as guards have identified them. `undefined` if anonymous. */
  get principal(): string | undefined {
    return this.client.server.principalOf(this.client.exchange) || undefined;
  }

  /** Whose share of the server's caps the caller uses: its principal's, or else its address's. Opaque. */
  get account(): string {
    return this.client.server.accountOf(this.client.exchange);
  }

  /** Whether the client declares the feature, in a revision that has it. */
  supports(feature: ClientFeature): boolean {
    return CLIENT_FEATURES[feature].isMet(this.client);
  }

  /** Fails the request, in the way of its era, unless the client supports the feature. */
  require(feature: ClientFeature): void {
    requireFeatures(this.client, [feature]);
  }

  /** `session` for a client that began with `initialize`, `stateless` for one of 2026-07-28. */
  get era(): ProtocolEra {
    return this.client.revision.era;
  }

  /** The revision that this call is served in. */
  get protocolVersion(): ProtocolVersion {
    return this.client.revision.version;
  }

  /** What the client calls itself. Never use it for security. */
  get clientInfo(): Implementation | undefined {
    return this.client.info;
  }

  /** What the client declares. The `isSupported` methods also take its revision into account. */
  get capabilities(): ClientCapabilities {
    return this.client.capabilities;
  }

  /** `undefined` for a client without a session. */
  get sessionId(): string | undefined {
    return this.client.sessionId;
  }

  /** The HTTP adapter's request, or a stand-in over stdio and in a task. */
  get request(): McpRequest {
    return this.client.exchange.request;
  }

  /** The verified token, when the `auth` option is set. */
  get auth(): McpAuthInfo | undefined {
    return this.client.exchange.auth;
  }

  /** The variables of an endpoint with a `path` such as `t/:tenant/mcp`. */
  get pathParams(): Readonly<Record<string, string>> | undefined {
    return this.client.exchange.pathParams;
  }

  /** The request's `_meta`. */
  get meta(): JsonObject {
    return this.client.meta;
  }
}

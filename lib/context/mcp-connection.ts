import type { McpAuthInfo } from '../options/auth-options.js';
import type { McpRequest } from '../options/module-options.js';
import type { ProtocolEra, ProtocolVersion } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation } from '../protocol/wire-types.js';
import type { JsonObject } from '../utils/json.js';
import { CallBound } from './call-bound.js';

/** Who is calling, and how. */
export class McpConnection extends CallBound {
  /** `session` for a client that began with `initialize`, `stateless` for one of 2026-07-28. */
  get era(): ProtocolEra {
    return this.call().client.revision.era;
  }

  /** The revision that this call is served in. */
  get protocolVersion(): ProtocolVersion {
    return this.call().client.revision.version;
  }

  /** What the client calls itself. Never use it for security. */
  get clientInfo(): Implementation | undefined {
    return this.call().client.info;
  }

  /** What the client declares. The `isSupported` methods also take its revision into account. */
  get capabilities(): ClientCapabilities {
    return this.call().client.capabilities;
  }

  /** `undefined` for a client without a session. */
  get sessionId(): string | undefined {
    return this.call().client.sessionId;
  }

  /** The HTTP adapter's request, or a stand-in over stdio and in a task. */
  get request(): McpRequest {
    return this.call().client.exchange.request;
  }

  /** The verified token, when the `auth` option is set. */
  get auth(): McpAuthInfo | undefined {
    return this.call().client.exchange.auth;
  }

  /** The request's `_meta`. */
  get meta(): JsonObject {
    return this.call().client.meta;
  }
}

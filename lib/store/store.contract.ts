import type { ProtocolVersion } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation, McpLogLevel } from '../protocol/wire-types.js';
import type { MaybePromise } from '../utils/maybe-promise.js';

/** All that the server knows of a session. It never holds a credential. */
export interface McpSessionRecord {
  readonly id: string;
  readonly principal: string;
  readonly protocolVersion: ProtocolVersion;
  readonly clientInfo?: Implementation;
  readonly capabilities: ClientCapabilities;
  logLevel?: McpLogLevel;
}

/** Zero or less means unlimited. */
export interface McpSessionLimits {
  readonly maxSessions: number;
  readonly sessionIdleTimeout: number;
}

/** The sessions that have a call running in this process. */
export interface McpBusySessions {
  has(id: string): boolean;
  keys(): Iterable<string>;
}

/** The state of one server. Every method is one atomic operation. */
export interface McpServerStore {
  /** At the cap it evicts the longest idle session that is not busy, and fails only if all are busy. */
  createSession(
    session: McpSessionRecord,
    busy: McpBusySessions,
  ): Promise<{ created: boolean; evicted?: string }>;
  /** Finds a session that belongs to the principal, and restarts its idle time. */
  touchSession(id: string, principal: string): MaybePromise<McpSessionRecord | undefined>;
  /** Restarts the idle time of each, and keeps them from eviction for `busyFor` ms. Returns those that are gone. */
  renewSessions(ids: readonly string[], busyFor: number): Promise<string[]>;
  setLogLevel(id: string, level: McpLogLevel): Promise<void>;
  /** False if the session already has `limit` other subscriptions. */
  addSubscription(id: string, uri: string, limit: number): Promise<boolean>;
  removeSubscription(id: string, uri: string): Promise<void>;
  listSubscriptions(id: string): Promise<string[]>;
  deleteSession(id: string): Promise<void>;
  countSessions(): Promise<number>;
  /** Stores a value for `ttl` ms unless the key is taken. True for exactly one of any number of callers. */
  claim(key: string, value: string, ttl: number): Promise<boolean>;
  /** Removes a claim and returns its value. */
  release(key: string): Promise<string | undefined>;
  /** Returns how many instances listen on the topic. */
  publish(topic: string, message: string): Promise<number>;
  subscribe(topic: string, listener: (message: string) => void): Promise<void>;
  close(): Promise<void>;
}

/** Where servers keep the state that outlives a request, and how their instances reach each other. `nest-mcp-server/redis` has one. */
export interface McpStore {
  /** Whether other processes see the same state. */
  readonly isShared: boolean;
  /** @internal */
  open(serverId: string, limits: McpSessionLimits): McpServerStore;
}

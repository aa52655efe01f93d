import type { ProtocolVersion } from '../protocol/revisions.js';
import type { ClientCapabilities, Implementation, McpLogLevel } from '../protocol/wire-types.js';
import type { MaybePromise } from '../utils/maybe-promise.js';
import type { McpCap } from './fair-cap.js';

/** All that the server knows of a session. It never holds a credential. */
export interface McpSessionRecord {
  /** Unguessable, and at most 128 characters. */
  readonly id: string;
  /** Its owner. The empty text for an anonymous caller. */
  readonly principal: string;
  /** What `initialize` agreed on. */
  readonly protocolVersion: ProtocolVersion;
  /** As the client gave it. */
  readonly clientInfo?: Implementation;
  /** As the client gave them. */
  readonly capabilities: ClientCapabilities;
  /** What `setLogLevel` last stored. */
  logLevel?: McpLogLevel;
}

/** Zero or less means unlimited. */
export interface McpSessionLimits {
  /** The most sessions that the store holds for this server. */
  readonly maxSessions: number;
  /** Milliseconds without use after which a session is gone. */
  readonly sessionIdleTimeout: number;
  /** For a store that keeps its sessions in this process. */
  readonly memory?: McpCap;
}

/** How long a record stays, and what bounds its collection. */
export interface McpRecordLimits {
  /** In milliseconds. */
  readonly ttl: number;
  /** Default: none. */
  readonly cap?: number;
  /** As for a session. */
  readonly account?: string;
}

/** The sessions that have a call running in this process. */
export interface McpBusySessions {
  /** Whether this session has one. */
  has(id: string): boolean;
  /** All such sessions. */
  keys(): Iterable<string>;
}

/** The state of one server. Every method is one atomic operation, and throws `McpUnavailableException` while the store is down. */
export interface McpServerStore {
  /**
   * At the cap it evicts the longest idle session of the account that has the most, and fails if that would be a busy one
   * or a lighter account's. An account is a group, a space and a member; compare groups first.
   */
  createSession(
    session: McpSessionRecord,
    busy: McpBusySessions,
    account: string,
  ): Promise<{ created: boolean; evicted?: string }>;
  /** Finds a session that belongs to the principal, and restarts its idle time. */
  touchSession(id: string, principal: string): MaybePromise<McpSessionRecord | undefined>;
  /** Restarts the idle time of each, and keeps them from eviction for `busyFor` ms. Returns those that are gone. */
  renewSessions(ids: readonly string[], busyFor: number): Promise<string[]>;
  /** Does nothing if the session is gone. */
  setLogLevel(id: string, level: McpLogLevel): Promise<void>;
  /** False if the session already has `limit` other subscriptions. */
  addSubscription(id: string, uri: string, limit: number): Promise<boolean>;
  /** Does nothing if there is none. */
  removeSubscription(id: string, uri: string): Promise<void>;
  /** The URIs, in any order. */
  listSubscriptions(id: string): Promise<string[]>;
  /** Also removes its subscriptions. */
  deleteSession(id: string): Promise<void>;
  /** The ids of a principal's sessions. */
  listSessions(principal: string): Promise<string[]>;
  /** Without those that have expired. */
  countSessions(): Promise<number>;
  /** Stores a value for `ttl` ms unless the key is taken. True for exactly one of any number of callers. */
  claim(key: string, value: string, ttl: number): Promise<boolean>;
  /** Changes a claim from `expected` to `value`, and keeps its expiry. True if it then holds `value`, so it can be sent twice. */
  replace(key: string, expected: string, value: string): Promise<boolean>;
  /** Removes a claim and returns its value. */
  release(key: string): Promise<string | undefined>;
  /**
   * Stores a text for `ttl` ms, in place of any under that id. A new one in a collection that has `cap` evicts the first to
   * expire of the account that has the most, and returns its id.
   */
  putRecord(
    collection: string,
    id: string,
    value: string,
    limits: McpRecordLimits,
  ): Promise<string | undefined>;
  /** `undefined` if there is none, or it has expired. */
  getRecord(collection: string, id: string): Promise<string | undefined>;
  /** Does nothing if there is none. */
  deleteRecord(collection: string, id: string): Promise<void>;
  /** The ids, in any order. */
  listRecords(collection: string): Promise<string[]>;
  /** Returns how many instances listen on the topic. */
  publish(topic: string, message: string): Promise<number>;
  /** Called at boot, once for each topic. It must resolve while the store is down too. */
  subscribe(topic: string, listener: (message: string) => void): Promise<void>;
  /** Called when the app closes. */
  close(): Promise<void>;
}

/** Where servers keep the state that outlives a request, and how their instances reach each other. `nest-mcp-server/redis` has one. */
export interface McpStore {
  /** Whether other processes see the same state. */
  readonly isShared: boolean;
  /** Called once for each server, at boot. Servers must not see each other's state. */
  open(serverId: string, limits: McpSessionLimits): McpServerStore;
}

import type { Redis } from 'ioredis';
import { McpUnavailableException } from '../protocol/exceptions.js';
import type { McpLogLevel } from '../protocol/wire-types.js';
import type {
  McpBusySessions,
  McpRecordLimits,
  McpServerStore,
  McpSessionLimits,
  McpSessionRecord,
  McpStore,
} from '../store/store.contract.js';
import { digest } from '../utils/digest.js';
import { Connection } from './connection.js';
import { deleteRecord, listRecords, putRecord } from './record-scripts.js';
import { script, type Script } from './script.js';
import * as scripts from './session-scripts.js';
import { Topics } from './topics.js';

const replaceClaim = script<1 | null>(`
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL') end
return redis.call('GET', KEYS[1]) == ARGV[2]`);

/** The options of `RedisMcpStore`. */
export interface RedisMcpStoreOptions {
  /** Starts every key and channel. Give each app on one Redis its own. Default: `mcp`. */
  prefix?: string;
}

/** Keeps sessions and used request states in Redis, so that any instance serves any request. */
export class RedisMcpStore implements McpStore {
  /** Always true: other processes see the same state. */
  readonly isShared: boolean = true;

  /** The store opens connections of its own like `client`, and closes them with the app. `client` stays yours. */
  constructor(
    private readonly client: Redis,
    private readonly options: RedisMcpStoreOptions = {},
  ) {
    if (typeof client?.duplicate !== 'function' || client.isCluster)
      throw new TypeError('RedisMcpStore takes an ioredis client for one server or for Sentinel');
  }

  /** Called by the module, once for each server. */
  open(serverId: string, limits: McpSessionLimits): McpServerStore {
    return new RedisServerStore(this.client, `${this.options.prefix ?? 'mcp'}:${serverId}`, limits);
  }
}

class RedisServerStore implements McpServerStore {
  private readonly connection: Connection;
  private readonly topics: Topics;

  constructor(
    model: Redis,
    private readonly prefix: string,
    private readonly limits: McpSessionLimits,
  ) {
    this.connection = new Connection(model);
    this.connection.checkEvictionPolicy();
    this.topics = new Topics(model, this.connection, prefix);
  }

  async createSession(
    { id, principal, ...client }: McpSessionRecord,
    busy: McpBusySessions,
    account: string,
  ): Promise<{ created: boolean; evicted?: string }> {
    const evicted = await this.run(
      scripts.createSession,
      id,
      digest(principal),
      JSON.stringify(client),
      this.limits.maxSessions,
      account,
      ...busy.keys(),
    );
    return { created: evicted !== null, evicted: evicted || undefined };
  }

  async touchSession(id: string, principal: string): Promise<McpSessionRecord | undefined> {
    const found = await this.run(scripts.touchSession, id, digest(principal));
    if (!found) return undefined;
    const [, format, client, logLevel] = found;
    if (format !== scripts.SESSION_FORMAT)
      throw new McpUnavailableException('A newer release stored this session');
    return Object.assign(JSON.parse(client) as McpSessionRecord, {
      id,
      principal,
      logLevel: logLevel ?? undefined,
    });
  }

  renewSessions(ids: readonly string[], busyFor: number): Promise<string[]> {
    return this.run(scripts.renewSessions, busyFor, ...ids);
  }

  async setLogLevel(id: string, level: McpLogLevel): Promise<void> {
    await this.run(scripts.setLogLevel, id, level);
  }

  async addSubscription(id: string, uri: string, limit: number): Promise<boolean> {
    return (await this.run(scripts.addSubscription, id, uri, limit)) === 1;
  }

  async removeSubscription(id: string, uri: string): Promise<void> {
    await this.run(scripts.removeSubscription, id, uri);
  }

  listSubscriptions(id: string): Promise<string[]> {
    return this.run(scripts.listSubscriptions, id);
  }

  async deleteSession(id: string): Promise<void> {
    await this.run(scripts.deleteSession, id);
  }

  listSessions(principal: string): Promise<string[]> {
    return this.run(scripts.listSessions, digest(principal));
  }

  countSessions(): Promise<number> {
    return this.run(scripts.countSessions);
  }

  async claim(key: string, value: string, ttl: number): Promise<boolean> {
    const { connection } = this;
    return (
      (await connection.send(
        connection.redis.set(this.claimKey(key), value, 'PX', Math.max(Math.ceil(ttl), 1), 'NX'),
      )) !== null
    );
  }

  async replace(key: string, expected: string, value: string): Promise<boolean> {
    const { connection } = this;
    return (await connection.send(replaceClaim(connection.redis, this.claimKey(key), expected, value))) === 1;
  }

  async release(key: string): Promise<string | undefined> {
    return (await this.connection.send(this.connection.redis.getdel(this.claimKey(key)))) ?? undefined;
  }

  async putRecord(
    collection: string,
    id: string,
    value: string,
    { ttl, cap = 0, account = ' ' }: McpRecordLimits,
  ): Promise<string | undefined> {
    const { connection } = this;
    return (
      (await connection.send(
        putRecord(
          connection.redis,
          this.recordsKey(collection),
          id,
          value,
          Math.max(Math.ceil(ttl), 1),
          cap,
          account,
        ),
      )) ?? undefined
    );
  }

  async getRecord(collection: string, id: string): Promise<string | undefined> {
    return (
      (await this.connection.send(
        this.connection.redis.hget(`${this.recordsKey(collection)}:${id}`, 'value'),
      )) ?? undefined
    );
  }

  async deleteRecord(collection: string, id: string): Promise<void> {
    await this.connection.send(deleteRecord(this.connection.redis, this.recordsKey(collection), id));
  }

  listRecords(collection: string): Promise<string[]> {
    return this.connection.send(listRecords(this.connection.redis, this.recordsKey(collection)));
  }

  publish(topic: string, message: string): Promise<number> {
    return this.topics.publish(topic, message);
  }

  subscribe(topic: string, listener: (message: string) => void): Promise<void> {
    return this.topics.subscribe(topic, listener);
  }

  async close(): Promise<void> {
    this.topics.close();
    this.connection.close();
  }

  private recordsKey(collection: string): string {
    return `${this.prefix}:records:v1:${collection}`;
  }

  private claimKey(key: string): string {
    return `${this.prefix}:claim:v1:${key}`;
  }

  private run<Answer>(script: Script<Answer>, ...args: (string | number)[]): Promise<Answer> {
    const { connection, prefix, limits } = this;
    return connection.send(
      script(connection.redis, `${prefix}:sessions`, limits.sessionIdleTimeout, ...args),
    );
  }
}

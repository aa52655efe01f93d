import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import { Connection, FAILOVER_OPTIONS } from '../redis/connection.js';
import { deleteRecord } from '../redis/record-scripts.js';
import type { Script } from '../redis/script.js';
import { Topics } from '../redis/topics.js';
import type {
  McpTaskBackend,
  McpTaskContext,
  McpTaskHandlers,
  McpTaskJob,
  McpTaskRecord,
  McpTaskRequest,
  McpTaskRunner,
} from '../store/task-runner.contract.js';
import { digest } from '../utils/digest.js';
import { createTask, joinLine, replaceTask } from './task-scripts.js';

/** The options of `BullMqTaskRunner`. */
export interface BullMqTaskRunnerOptions<Saved = unknown, Request = McpTaskRequest> {
  /** An ioredis client, its options, or a URL. The runner opens connections of its own like it. */
  connection: Redis | RedisOptions | string;
  /** What of its caller a task takes to the worker. `user` keeps `request.user` and `request.auth`. */
  context: McpTaskContext<Saved, Request> | 'user';
  /** Starts every key and channel. Give each app on one Redis its own. Default: `mcp`. */
  prefix?: string;
  /** How many tasks this process runs at once. With 0 it only takes tasks and answers polls. Default: 10. */
  concurrency?: number;
  /** Milliseconds without a sign of life after which a worker counts as dead. Default: 30 seconds. */
  lockDuration?: number;
}

type BackendOptions = Required<Omit<BullMqTaskRunnerOptions, 'context'>>;

const CHANGES = 'tasks';
const CLOSE_PATIENCE = 2000;
/** Job names carry the format of their data. */
const JOB_NAME = 'v1';
const LOWEST_PRIORITY = 2 ** 21 - 1;

/** Keeps tasks in Redis and runs them on BullMQ, so that they outlive any one process. */
export class BullMqTaskRunner<Saved = unknown, Request = McpTaskRequest> implements McpTaskRunner {
  /** Always true: other processes see the same tasks. */
  readonly isShared: boolean = true;
  /** As given. */
  readonly context: McpTaskContext<Saved, Request> | 'user';
  readonly #options: BackendOptions;

  constructor({
    connection,
    context,
    prefix = 'mcp',
    concurrency = 10,
    lockDuration = 30_000,
  }: BullMqTaskRunnerOptions<Saved, Request>) {
    if (!connection || (connection as Redis).isCluster)
      throw new TypeError('BullMqTaskRunner needs a connection to one Redis server or to Sentinel');
    if (!Number.isInteger(Number(concurrency)) || concurrency < 0)
      throw new TypeError('concurrency must be a whole number, 0 or more');
    if (
      context !== 'user' &&
      !(typeof context?.capture === 'function' && typeof context.restore === 'function')
    )
      throw new TypeError(
        "BullMqTaskRunner needs a context: 'user' if request.user is all that a task needs of its caller, or else { capture, restore }",
      );
    this.context = context;
    this.#options = {
      connection,
      prefix,
      concurrency: Number(concurrency),
      lockDuration: Number(lockDuration),
    };
  }

  /** Called by the module, once for each server. */
  open(serverId: string): McpTaskBackend {
    return new BullMqBackend(serverId, this.#options);
  }
}

const idOf = ({ taskId, run }: McpTaskJob): string => `${taskId}-${run}`;

function modelOf(connection: BullMqTaskRunnerOptions['connection']): Redis {
  if (typeof connection === 'string') return new Redis(connection, { lazyConnect: true });
  if ('duplicate' in connection) return connection;
  // BullMQ's own connection options may hold a URL.
  const { url, ...options } = { ...(connection as RedisOptions & { url?: string }), lazyConnect: true };
  return url ? new Redis(url, options) : new Redis(options);
}

class BullMqBackend implements McpTaskBackend {
  private readonly model: Redis;
  private readonly prefix: string;
  private readonly connection: Connection;
  private readonly topics: Topics;
  private queue: Queue<McpTaskJob> | undefined;
  private worker: { jobs: Worker<McpTaskJob>; redis: Redis } | undefined;
  private paused: Promise<void> | undefined;

  constructor(
    serverId: string,
    private readonly options: BackendOptions,
  ) {
    const given = modelOf(options.connection);
    // BullMQ refuses a client that has a key prefix.
    this.prefix = `${given.options.keyPrefix ?? ''}${options.prefix}:${serverId}`;
    this.model = given.duplicate({ keyPrefix: '', lazyConnect: true });
    this.connection = new Connection(this.model);
    this.connection.checkEvictionPolicy();
    this.topics = new Topics(this.model, this.connection, this.prefix);
  }

  async start({ work, onChange }: McpTaskHandlers): Promise<void> {
    await this.topics.subscribe(CHANGES, onChange);
    this.queue = new Queue('jobs', {
      connection: this.connection.redis,
      prefix: this.prefix,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      skipMetasUpdate: true,
    });
    this.queue.on('error', (error) => this.connection.report(error));
    const { concurrency, lockDuration } = this.options;
    if (concurrency === 0) return;
    const redis = this.model.duplicate({
      ...FAILOVER_OPTIONS,
      maxRetriesPerRequest: null,
      enableOfflineQueue: true,
      commandTimeout: undefined,
      lazyConnect: false,
    });
    const jobs = new Worker<McpTaskJob>('jobs', ({ data }) => work(data).then(() => this.leaveLine(data)), {
      connection: redis,
      prefix: this.prefix,
      concurrency,
      lockDuration,
      stalledInterval: lockDuration,
      // Seconds of waiting for a job, which must stay below the socket's timeout.
      drainDelay: 1,
      runRetryDelay: 1000,
      // A dead worker's job always comes back, and the task's record says whether its method may run again.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
    });
    redis.on('error', (error) => this.connection.report(error));
    jobs.on('error', (error) => this.connection.report(error));
    this.worker = { jobs, redis };
  }

  async create(
    taskId: string,
    payload: string,
    state: McpTaskRecord,
    cap: number,
    account: string,
  ): Promise<{ created: boolean; evicted?: string }> {
    const evicted = await this.store(createTask, taskId, state, payload, cap, account);
    if (evicted) await this.topics.publish(CHANGES, evicted).catch(() => {});
    return { created: evicted !== null, evicted: evicted || undefined };
  }

  async remove(taskId: string): Promise<void> {
    await this.connection.send(deleteRecord(this.connection.redis, this.index, taskId));
    await this.topics.publish(CHANGES, taskId);
  }

  list(): Promise<string[]> {
    return this.connection.send(this.connection.redis.zrange(this.index, 0, -1));
  }

  async count(): Promise<{ stored: number; queued: number }> {
    const counts = Promise.all([
      this.connection.redis.zcount(this.index, Date.now(), '+inf'),
      this.queue?.count() ?? 0,
    ]);
    const [stored, queued] = await this.connection.send(counts);
    return { stored, queued };
  }

  async readPayload(taskId: string): Promise<string | undefined> {
    return (await this.readFields(taskId, 'order'))[0] ?? undefined;
  }

  async readState(taskId: string): Promise<McpTaskRecord | undefined> {
    const [json, revision, expiresAt] = await this.readFields(taskId, 'state', 'revision', 'expiresAt');
    return json ? { json, revision: Number(revision), expiresAt: Number(expiresAt) } : undefined;
  }

  async replace(taskId: string, state: McpTaskRecord): Promise<boolean> {
    return (await this.store(replaceTask, taskId, state, this.topics.channelOf(CHANGES))) === 1;
  }

  /** An account's nth open job comes after the earlier ones of every other account. */
  async enqueue(job: McpTaskJob): Promise<void> {
    const place = await this.connection.send(joinLine(this.connection.redis, this.lineOf(job), idOf(job)));
    await this.connection.send(
      this.queue!.add(JOB_NAME, job, {
        jobId: idOf(job),
        priority: Math.min(place, LOWEST_PRIORITY),
        removeOnComplete: true,
        removeOnFail: true,
      }),
    );
  }

  stop(): void {
    this.paused = this.worker?.jobs.pause().catch((error: unknown) => this.connection.report(error));
  }

  async close(): Promise<void> {
    // Every outcome is stored by now. A job that is left behind comes back, and finds its task has moved on.
    await Promise.race([this.paused, sleep(CLOSE_PATIENCE, undefined, { ref: false })]);
    await this.worker?.jobs.close(true);
    await this.queue?.close();
    this.worker?.redis.disconnect();
    this.topics.close();
    this.connection.close();
  }

  private get index(): string {
    return `${this.prefix}:tasks`;
  }

  private lineOf({ account = '' }: McpTaskJob): string {
    return `${this.prefix}:lines:${digest(account)}`;
  }

  private async leaveLine(job: McpTaskJob): Promise<void> {
    await this.connection.redis.srem(this.lineOf(job), idOf(job)).catch(() => {});
  }

  private readFields(taskId: string, ...fields: string[]): Promise<(string | null)[]> {
    return this.connection.send(this.connection.redis.hmget(`${this.prefix}:tasks:${taskId}`, ...fields));
  }

  private store<Answer>(
    script: Script<Answer>,
    taskId: string,
    { revision, expiresAt, json }: McpTaskRecord,
    ...more: (string | number)[]
  ): Promise<Answer> {
    const ttl = Math.max(expiresAt - Date.now(), 1);
    return this.connection.send(
      script(this.connection.redis, this.index, taskId, revision, expiresAt, ttl, json, ...more),
    );
  }
}

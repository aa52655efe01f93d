import type { Redis, RedisOptions } from 'ioredis';
import { McpUnavailableException } from '../protocol/exceptions.js';
import { logger, messageOf } from '../utils/logging.js';

const RECONNECT_DELAY = 200;
const COMMAND_TIMEOUT = 2000;
const PING_PERIOD = 1000;

/** What makes a connection leave a primary that is frozen, cut off or demoted. */
export const FAILOVER_OPTIONS: RedisOptions = {
  socketTimeout: 2 * COMMAND_TIMEOUT,
  connectTimeout: COMMAND_TIMEOUT,
  sentinelCommandTimeout: COMMAND_TIMEOUT / 2,
  failoverDetector: true,
  maxLoadingRetryTime: RECONNECT_DELAY,
  retryStrategy: () => RECONNECT_DELAY,
  sentinelRetryStrategy: () => RECONNECT_DELAY,
  reconnectOnError: ({ message }) => message.includes('READONLY'),
};

/** A connection with the app's address and credentials that fails at once while Redis is away, and keeps trying to return. */
export class Connection {
  readonly redis: Redis;
  private firstAttempt: Promise<void> | undefined;
  private isReported = false;
  private readonly pinger: NodeJS.Timeout;

  constructor(model: Redis) {
    this.redis = model.duplicate({
      ...FAILOVER_OPTIONS,
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
      commandTimeout: COMMAND_TIMEOUT,
    });
    this.redis.on('error', (error) => this.report(error));
    // Silence shows only on a connection that has asked something, which a subscriber never does.
    this.pinger = setInterval(
      () => void (this.redis.status === 'ready' && this.redis.ping().catch(() => {})),
      PING_PERIOD,
    ).unref();
  }

  checkEvictionPolicy(): void {
    const check = (info: string): void => {
      const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1];
      if (policy && policy !== 'noeviction' && !/^maxmemory:0\s/m.test(info))
        logger.warn(
          `Redis has maxmemory-policy ${policy}, so it drops sessions, open questions and tasks when it is full. Set it to noeviction.`,
        );
    };
    this.redis.once('ready', () => void this.redis.info('memory').then(check, () => {}));
  }

  /** Resolves after the first attempt, whatever came of it. */
  connect(): Promise<void> {
    return (this.firstAttempt ??= this.redis.connect().catch(() => {}));
  }

  async send<Answer>(command: Promise<Answer>): Promise<Answer> {
    try {
      const answer = await command;
      this.isReported = false;
      return answer;
    } catch (error) {
      this.report(error);
      throw new McpUnavailableException('The store is not available. Try again shortly.');
    }
  }

  close(): void {
    clearInterval(this.pinger);
    this.redis.disconnect();
  }

  report(error: unknown): void {
    if (!this.isReported) logger.error(`Redis is not available: ${messageOf(error)}`);
    this.isReported = true;
  }
}

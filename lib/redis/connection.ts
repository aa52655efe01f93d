import type { Redis } from 'ioredis';
import { McpUnavailableException } from '../protocol/exceptions.js';
import { logger, messageOf } from '../utils/logging.js';

const RECONNECT_DELAY = 200;
const COMMAND_TIMEOUT = 2000;

/** A connection with the app's address and credentials that fails at once while Redis is away, and keeps trying to return. */
export class Connection {
  readonly redis: Redis;
  private firstAttempt: Promise<void> | undefined;
  private isReported = false;

  constructor(model: Redis) {
    this.redis = model.duplicate({
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
      commandTimeout: COMMAND_TIMEOUT,
      connectTimeout: COMMAND_TIMEOUT,
      maxLoadingRetryTime: RECONNECT_DELAY,
      retryStrategy: () => RECONNECT_DELAY,
    });
    this.redis.on('error', (error) => this.report(error));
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
    this.redis.disconnect();
  }

  report(error: unknown): void {
    if (!this.isReported) logger.error(`Redis is not available: ${messageOf(error)}`);
    this.isReported = true;
  }
}

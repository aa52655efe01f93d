import type { Redis } from 'ioredis';
import { Connection } from './connection.js';

/** Publish and subscribe under one prefix. Subscriptions come back with the connection. */
export class Topics {
  private readonly listeners = new Map<string, (message: string) => void>();
  private readonly subscriber: Connection;
  private readonly prefix: string;

  constructor(
    model: Redis,
    private readonly publisher: Connection,
    prefix: string,
  ) {
    // Channels know neither the client's key prefix nor its database.
    this.prefix = `${model.options.keyPrefix ?? ''}${prefix}:db${model.options.db ?? 0}:`;
    this.subscriber = new Connection(model);
    this.subscriber.redis
      .on('ready', () => this.listeners.size > 0 && void this.listen([...this.listeners.keys()]))
      .on('message', (channel: string, message: string) => this.listeners.get(channel)?.(message));
  }

  channelOf(topic: string): string {
    return this.prefix + topic;
  }

  publish(topic: string, message: string): Promise<number> {
    return this.publisher.send(this.publisher.redis.publish(this.channelOf(topic), message));
  }

  /** Resolves while Redis is down too, so that the app starts. */
  async subscribe(topic: string, listener: (message: string) => void): Promise<void> {
    this.listeners.set(this.channelOf(topic), listener);
    await Promise.all([this.subscriber.connect(), this.publisher.connect()]);
    await this.listen([this.channelOf(topic)]);
  }

  close(): void {
    this.subscriber.close();
  }

  private async listen(channels: string[]): Promise<void> {
    const { redis } = this.subscriber;
    // Connecting again is what tries again.
    await this.subscriber
      .send(redis.subscribe(...channels))
      .catch(() => redis.status === 'ready' && redis.disconnect(true));
  }
}

import { Redis } from 'ioredis';
import { BullMqTaskRunner } from 'nest-mcp-server/bullmq';
import { RedisMcpStore } from 'nest-mcp-server/redis';

/** The options that make a test app one instance among several, if `REDIS_URL` is set. */
export function sharedState() {
  const url = process.env.REDIS_URL;
  if (!url) return {};
  const connection = new Redis(url, { lazyConnect: true, ...JSON.parse(process.env.REDIS_OPTIONS ?? '{}') });
  return {
    store: new RedisMcpStore(connection),
    tasks: new BullMqTaskRunner({
      connection,
      context: 'user',
      ...JSON.parse(process.env.RUNNER_OPTIONS ?? '{}'),
    }),
    requestStateSecret: 'a-secret-that-the-test-instances-share',
  };
}

/** Returns what runs `action` on every instance, as an app must when it changes its registry. */
export function onEveryInstance(channel: string, action: () => unknown): () => Promise<unknown> {
  const url = process.env.REDIS_URL;
  if (!url) return async () => action();
  const [publisher, subscriber] = [new Redis(url), new Redis(url)];
  void subscriber.on('message', action).subscribe(channel);
  return () => publisher.publish(channel, '');
}

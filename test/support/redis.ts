import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe } from '@jest/globals';
import { Redis } from 'ioredis';
import { RedisMcpStore } from 'nest-mcp-server/redis';
import { afterThisTest } from './app.js';
import { hasRedis, startRedis } from './redis-server.js';

if (!hasRedis && process.env.REQUIRE_REDIS)
  throw new Error('REQUIRE_REDIS is set, but redis-server is not installed');
if (!hasRedis)
  process.stderr.write('redis-server is not installed, so the tests that need it are skipped.\n');

export const describeWithRedis = hasRedis ? describe : describe.skip;

/** One Redis for a describe block. */
export function useRedis() {
  const redis: any = {
    newPrefix: () => randomUUID(),
    store: (prefix) => new RedisMcpStore(new Redis(redis.url, { lazyConnect: true }), { prefix }),
    client() {
      const client = new Redis(redis.url).on('error', () => {});
      afterThisTest(() => client.disconnect());
      return client;
    },
  };
  beforeAll(async () => void Object.assign(redis, await startRedis()));
  afterAll(() => redis.remove());
  return redis;
}

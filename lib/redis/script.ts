import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';

export type Script<Answer> = (redis: Redis, key: string, ...args: (string | number)[]) => Promise<Answer>;

/** Defines Lua that Redis runs as one step. `now` is Redis's own clock, so those of the instances need not agree. */
export function script<Answer>(body: string): Script<Answer> {
  const lua = `local time = redis.call('TIME')\nlocal now = time[1] * 1000 + math.floor(time[2] / 1000)\n${body}`;
  const name = `mcp${createHash('sha1').update(lua).digest('hex')}`;
  return (redis, key, ...args) => {
    if (!(name in redis)) redis.defineCommand(name, { numberOfKeys: 1, lua });
    return (redis as unknown as Record<string, (key: string, args: unknown[]) => Promise<Answer>>)[name]!(
      key,
      args,
    );
  };
}

/** Redis lets a script that has deleted something write past `maxmemory`, so one that adds data begins with this. */
export const REQUIRE_ROOM = "redis.call('SET', KEYS[1] .. '-room', '', 'PX', 1)";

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

/**
 * Defines `weigh(index, newcomer)`, for an index whose entries are hashes with the field `account`. It gives a sample of
 * them, the heaviest account's oldest first, each with its `excess` over the newcomer. A whole scan would hold Redis up.
 */
export const WEIGH_ACCOUNTS = `
local function weigh(index, newcomer)
  local sample, entries, counts = redis.call('ZRANDMEMBER', index, 128, 'WITHSCORES'), {}, {}
  local function group(account) return account:match('^[^ ]*') end
  local function add(account)
    for _, name in ipairs({ group(account), account }) do counts[name] = (counts[name] or 0) + 1 end
  end
  add(newcomer)
  for at = 1, #sample, 2 do
    local account = redis.call('HGET', index .. ':' .. sample[at], 'account') or ' '
    entries[#entries + 1] = { id = sample[at], score = tonumber(sample[at + 1]), account = account }
    add(account)
  end
  local function weight(account) return counts[group(account)] * 1000 + counts[account] end
  for _, entry in ipairs(entries) do entry.excess = weight(entry.account) - weight(newcomer) end
  table.sort(entries, function(a, b) return a.excess > b.excess or (a.excess == b.excess and a.score < b.score) end)
  return entries
end`;

import { REQUIRE_ROOM, type Script, script, WEIGH_ACCOUNTS } from './script.js';

// The key given is a sorted set of ids by expiry. `<key>:<id>` is a hash with the fields value and account.

/** The id, the value, the time to live, the cap and the account. Answers the evicted id, if any. */
export const putRecord: Script<string | null> = script(`
${REQUIRE_ROOM}
${WEIGH_ACCOUNTS}
local index, id, ttl, cap, evicted = KEYS[1], ARGV[1], tonumber(ARGV[3]), tonumber(ARGV[4]), false
redis.call('ZREMRANGEBYSCORE', index, '-inf', now)
redis.call('ZREM', index, id)
if cap > 0 and redis.call('ZCARD', index) >= cap then
  evicted = weigh(index, ARGV[5])[1].id
  redis.call('DEL', index .. ':' .. evicted)
  redis.call('ZREM', index, evicted)
end
redis.call('HSET', index .. ':' .. id, 'value', ARGV[2], 'account', ARGV[5])
redis.call('PEXPIRE', index .. ':' .. id, ARGV[3])
redis.call('ZADD', index, now + ttl, id)
if redis.call('PTTL', index) < ttl then redis.call('PEXPIRE', index, ARGV[3]) end
return evicted`);

/** The id. */
export const deleteRecord: Script<null> = script(`
redis.call('DEL', KEYS[1] .. ':' .. ARGV[1])
redis.call('ZREM', KEYS[1], ARGV[1])`);

export const listRecords: Script<string[]> = script(
  "return redis.call('ZRANGEBYSCORE', KEYS[1], now + 1, '+inf')",
);

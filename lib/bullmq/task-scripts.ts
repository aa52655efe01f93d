// The key given is a sorted set of task ids by expiry. `<key>:<id>` is a hash with the fields order, state,
// account, revision and expiresAt. The first two are JSON, and carry their format's version as `v`.
import { REQUIRE_ROOM, type Script, script, WEIGH_ACCOUNTS } from '../redis/script.js';

/** Every script takes the id, the revision, the expiry, the time to live and the state first. */
const taskScript = <Answer>(body: string): Script<Answer> =>
  script(`
local index, id = KEYS[1], ARGV[1]
local key = index .. ':' .. id
local function store()
  redis.call('HSET', key, 'revision', ARGV[2], 'expiresAt', ARGV[3], 'state', ARGV[5])
  redis.call('PEXPIRE', key, ARGV[4])
  redis.call('ZADD', index, now + ARGV[4], id)
  return 1
end
${body}`);

/** Then the order, the cap and the account. Answers the evicted id, '' for none, or null for a refusal. */
export const createTask: Script<string | null> = taskScript(`
${REQUIRE_ROOM}
${WEIGH_ACCOUNTS}
local cap, evicted = tonumber(ARGV[7]), ''
redis.call('ZREMRANGEBYSCORE', index, '-inf', now)
if cap > 0 and redis.call('ZCARD', index) >= cap then
  local heaviest = weigh(index, ARGV[8])[1]
  if heaviest.excess <= 0 then return false end
  evicted = heaviest.id
  redis.call('DEL', index .. ':' .. evicted)
  redis.call('ZREM', index, evicted)
end
redis.call('HSET', key, 'order', ARGV[6], 'account', ARGV[8])
store()
return evicted`);

/** Then the channel that is told of the change. */
export const replaceTask: Script<0 | 1> = taskScript(`
if tonumber(redis.call('HGET', key, 'revision') or -2) ~= ARGV[2] - 1 then return 0 end
redis.call('PUBLISH', ARGV[6], id)
return store()`);

/** The key is the set of one account's open jobs, and the argument a job's id. Answers how many it has. */
export const joinLine: Script<number> = script(`
redis.call('SADD', KEYS[1], ARGV[1])
redis.call('EXPIRE', KEYS[1], 3600)
return redis.call('SCARD', KEYS[1])`);

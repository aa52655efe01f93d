// The key given is a sorted set of task ids by expiry. `<key>:<id>` is a hash with the fields order, state,
// revision and expiresAt. The first two are JSON, and carry their format's version as `v`.
import { REQUIRE_ROOM, type Script, script } from '../redis/script.js';

/** Every script takes the id, the revision, the expiry, the time to live and the state first. */
const taskScript = (body: string): Script<0 | 1> =>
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

/** Then the order and the cap. */
export const createTask: Script<0 | 1> = taskScript(`
${REQUIRE_ROOM}
local cap = tonumber(ARGV[7])
redis.call('ZREMRANGEBYSCORE', index, '-inf', now)
if cap > 0 and redis.call('ZCARD', index) >= cap then return 0 end
redis.call('HSET', key, 'order', ARGV[6])
return store()`);

/** Then the channel that is told of the change. */
export const replaceTask: Script<0 | 1> = taskScript(`
if tonumber(redis.call('HGET', key, 'revision') or -2) ~= ARGV[2] - 1 then return 0 end
redis.call('PUBLISH', ARGV[6], id)
return store()`);

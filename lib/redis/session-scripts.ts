// Format 1. The key given is a sorted set of session ids by last use. `<key>:<id>` is a hash with the fields
// v, owner (a digest of the principal), client (JSON), account, logLevel, busyUntil, subscriptions (a count) and `uri <uri>`.
import { REQUIRE_ROOM, type Script, script, WEIGH_ACCOUNTS } from './script.js';

export const SESSION_FORMAT = '1';

/** Every script takes the idle timeout first. */
const sessionScript = <Answer>(body: string): Script<Answer> =>
  script(`
local index, idle = KEYS[1], tonumber(ARGV[1])
local function key(id) return index .. ':' .. id end
local function touch(id)
  redis.call('ZADD', index, time[1] * 1000 + time[2] / 1000, id)
  if idle > 0 then redis.call('PEXPIRE', key(id), idle) else redis.call('PERSIST', key(id)) end
end
local function delete(id)
  redis.call('DEL', key(id))
  redis.call('ZREM', index, id)
end
local function count()
  if idle > 0 then redis.call('ZREMRANGEBYSCORE', index, '-inf', now - idle) end
  return redis.call('ZCARD', index)
end
local id = ARGV[2]
${body}`);

/** id, owner, client, the cap, the account, then the busy ids. Answers the evicted id, '' for none, or null if all are busy. */
export const createSession: Script<string | null> = sessionScript(`
${REQUIRE_ROOM}
${WEIGH_ACCOUNTS}
local cap, evicted = tonumber(ARGV[5]), ''
local size = count()
if cap > 0 and size >= cap then
  local busy = {}
  for at = 7, #ARGV do busy[ARGV[at]] = true end
  for _, other in ipairs(weigh(index, ARGV[6])) do
    if other.excess >= 0 and not busy[other.id] and tonumber(redis.call('HGET', key(other.id), 'busyUntil') or 0) <= now then
      evicted = other.id
      break
    end
  end
  if evicted == '' then return false end
  delete(evicted)
end
redis.call('HSET', key(id), 'v', '${SESSION_FORMAT}', 'owner', ARGV[3], 'client', ARGV[4], 'account', ARGV[6])
touch(id)
return evicted`);

/** id, owner. */
export const touchSession: Script<
  [owner: string, v: string, client: string, logLevel: string | null] | null
> = sessionScript(`
local session = redis.call('HMGET', key(id), 'owner', 'v', 'client', 'logLevel')
if session[1] ~= ARGV[3] then return false end
touch(id)
return session`);

/** How long they stay busy, then the ids. Answers those that are gone. */
export const renewSessions: Script<string[]> = sessionScript(`
local busyFor, gone = tonumber(ARGV[2]), {}
for at = 3, #ARGV do
  if redis.call('EXISTS', key(ARGV[at])) == 0 then
    gone[#gone + 1] = ARGV[at]
  else
    touch(ARGV[at])
    if busyFor > 0 then redis.call('HSET', key(ARGV[at]), 'busyUntil', now + busyFor) end
  end
end
return gone`);

/** id, level. */
export const setLogLevel: Script<null> = sessionScript(`
if redis.call('EXISTS', key(id)) == 1 then redis.call('HSET', key(id), 'logLevel', ARGV[3]) end`);

/** id, URI, the limit. Answers 0 at the limit. */
export const addSubscription: Script<0 | 1> = sessionScript(`
local field = 'uri ' .. ARGV[3]
if redis.call('EXISTS', key(id)) == 0 or redis.call('HEXISTS', key(id), field) == 1 then return 1 end
if tonumber(redis.call('HGET', key(id), 'subscriptions') or 0) >= tonumber(ARGV[4]) then return 0 end
redis.call('HSET', key(id), field, '')
redis.call('HINCRBY', key(id), 'subscriptions', 1)
return 1`);

/** id, URI. */
export const removeSubscription: Script<null> = sessionScript(`
if redis.call('HDEL', key(id), 'uri ' .. ARGV[3]) == 1 then redis.call('HINCRBY', key(id), 'subscriptions', -1) end`);

/** id. */
export const listSubscriptions: Script<string[]> = sessionScript(`
local uris = {}
for _, field in ipairs(redis.call('HKEYS', key(id))) do
  if field:sub(1, 4) == 'uri ' then uris[#uris + 1] = field:sub(5) end
end
return uris`);

/** id. */
export const deleteSession: Script<null> = sessionScript('delete(id)');

export const countSessions: Script<number> = sessionScript('return count()');

/** The owner. */
export const listSessions: Script<string[]> = sessionScript(`
local ids = {}
for _, other in ipairs(redis.call('ZRANGE', index, 0, -1)) do
  if redis.call('HGET', key(other), 'owner') == ARGV[2] then ids[#ids + 1] = other end
end
return ids`);

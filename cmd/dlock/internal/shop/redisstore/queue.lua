-- KEYS[1]  the stream of ids
-- KEYS[2]  a hash of each message's payload
-- KEYS[3]  a hash of the dead letters' failures
-- ARGV     the operation, the message's id, and the operation's own; load takes many ids, and waiting a limit
--
-- Each operation is safe to run twice. A message has its payload from push to
-- remove, and meanwhile is either in the stream or a dead letter.

local operation, id = ARGV[1], ARGV[2]
local DONE, EXISTS, FULL = 0, 1, 2

local function leaveStream(receipt)
  if receipt ~= '' then
    redis.call('XACK', KEYS[1], 'workers', receipt)
    redis.call('XDEL', KEYS[1], receipt)
  end
end

if operation == 'load' then
  local found = {}
  for i = 2, #ARGV do
    found[#found + 1] = redis.call('HGET', KEYS[2], ARGV[i]) or ''
    found[#found + 1] = redis.call('HGET', KEYS[3], ARGV[i]) or ''
  end
  return found
elseif operation == 'dead_letters' then
  return redis.call('HKEYS', KEYS[3])
elseif operation == 'waiting' then
  local found = {}
  for i, entry in ipairs(redis.pcall('XRANGE', KEYS[1], '-', '+', 'COUNT', ARGV[2])) do
    found[i] = entry[2][2]
  end
  return found
elseif operation == 'push' then
  local payload, capacity = ARGV[3], tonumber(ARGV[4])
  if redis.call('HEXISTS', KEYS[2], id) == 1 then
    return EXISTS
  elseif redis.call('HLEN', KEYS[2]) >= capacity then
    return FULL
  end
  redis.call('XADD', KEYS[1], '*', 'id', id)
  redis.call('HSET', KEYS[2], id, payload)
elseif operation == 'remove' then
  leaveStream(ARGV[3])
  redis.call('HDEL', KEYS[2], id)
  redis.call('HDEL', KEYS[3], id)
elseif operation == 'mark_dead' then
  leaveStream(ARGV[3])
  if redis.call('HEXISTS', KEYS[2], id) == 1 then
    redis.call('HSET', KEYS[3], id, ARGV[4])
  end
elseif operation == 'requeue' and redis.call('HDEL', KEYS[3], id) == 1 then
  redis.call('XADD', KEYS[1], '*', 'id', id)
end
return DONE

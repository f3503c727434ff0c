-- KEYS     the stream of ids; a hash of each message's payload; a hash of the dead letters' failures
-- ARGV     the operation, the message's id, and the operation's own
--
-- Each operation is safe to run twice. A message has its payload from push to
-- remove, and meanwhile is either in the stream or a dead letter.

local stream, payloads, failures = KEYS[1], KEYS[2], KEYS[3]
local operation, id = ARGV[1], ARGV[2]
local DONE, EXISTS, FULL = 0, 1, 2

local function leaveStream(receipt)
  if receipt ~= '' then
    redis.call('XACK', stream, 'workers', receipt)
    redis.call('XDEL', stream, receipt)
  end
end

if operation == 'push' then
  local payload, capacity = ARGV[3], tonumber(ARGV[4])
  if redis.call('HEXISTS', payloads, id) == 1 then
    return EXISTS
  elseif redis.call('HLEN', payloads) >= capacity then
    return FULL
  end
  redis.call('XADD', stream, '*', 'id', id)
  redis.call('HSET', payloads, id, payload)
elseif operation == 'remove' then
  leaveStream(ARGV[3])
  redis.call('HDEL', payloads, id)
  redis.call('HDEL', failures, id)
elseif operation == 'mark_dead' then
  leaveStream(ARGV[3])
  if redis.call('HEXISTS', payloads, id) == 1 then
    redis.call('HSET', failures, id, ARGV[4])
  end
elseif operation == 'requeue' and redis.call('HDEL', failures, id) == 1 then
  redis.call('XADD', stream, '*', 'id', id)
end
return DONE

-- Tries what exclusion rests on, on a key of its own. It returns the names that
-- the keys have here, and what went wrong, if anything did. A command that fails
-- is left for the locks to report: only a wrong answer could go unnoticed.

local first = redis.pcall('DEL', KEYS[1]) -- a server that is out of memory allows this, and then the rest
if type(first) == 'table' and string.find(first.err, 'READONLY', 1, true) then
  return redis.error_reply("READONLY You can't write against a read only replica.")
end

local function findFault()
  redis.call('SET', KEYS[1], 'a', 'PX', '60990')
  if redis.call('PTTL', KEYS[1]) <= 60000 then
    return 'keys expire early'
  elseif redis.call('SET', KEYS[1], 'b', 'NX', 'PX', '60000') or redis.call('MGET', KEYS[1])[1] ~= 'a' then
    return 'SET NX overwrites a key'
  end
  redis.call('SET', KEYS[1], 'b', 'XX', 'KEEPTTL')
  if redis.call('PTTL', KEYS[1]) < 0 then
    return 'SET KEEPTTL drops the expiry'
  end
  redis.call('DEL', KEYS[1])
  redis.call('ZADD', KEYS[1], '1798551234567891', 'a')
  if tonumber(redis.call('ZSCORE', KEYS[1], 'a')) ~= 1798551234567891 then
    return 'sorted sets round their scores'
  elseif redis.call('EXISTS', KEYS[1]) ~= 1 or redis.call('TYPE', KEYS[1]).ok ~= 'zset' then
    return 'EXISTS or TYPE does not see a sorted set'
  end
end

local ran, fault = pcall(findFault)
redis.pcall('DEL', KEYS[1])
return { ran and fault or '', KEYS[1], KEYS[2], KEYS[3] }

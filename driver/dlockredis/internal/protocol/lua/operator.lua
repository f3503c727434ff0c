-- What operators ask for. Their record is only "dlock1 <id>".

local SNAPSHOT = -6

-- Returns the time, the ms until the lock's key expires, its contents and its
-- queue's. A foreign value may be a secret, so it stays here.
local function inspect()
  local lock, holders = readLock(), {}
  if lock.mode == FOREIGN then
    holders = ''
  elseif lock.count > 0 then
    holders = lock.value or redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES')
  end
  return { SNAPSHOT, nowMicros(), redis.call('PTTL', KEYS[1]), holders, redis.call('ZRANGE', KEYS[2], 0, -1, 'WITHSCORES') }
end

local function markRevoked(lock, id)
  if lock.mode == 'x' then
    redis.call('SET', KEYS[1], revokedForm(lock.value), 'XX', 'KEEPTTL')
    return
  end
  local holder, expiry = findHolder(id)
  if holder ~= revokedForm(holder) then
    redis.call('ZADD', KEYS[1], digits(expiry), revokedForm(holder))
    redis.call('ZREM', KEYS[1], holder)
  end
end

-- Leaves the holder's expiry alone: its work may still be running. Like a
-- renewal, it touches only the lock's own key.
local function revoke(record)
  local lock = readLock()
  if not tokenOf(lock, record) then
    return GONE
  end
  keepLockFor(1) -- a first write that a server out of memory allows
  markRevoked(lock, idOf(record))
  tell(record, 'revoked ' .. KEYS[1])
  return DONE
end


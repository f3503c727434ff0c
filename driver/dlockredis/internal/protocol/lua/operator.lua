-- What operators ask for. Their record is only "dlock1 <id>".

local SNAPSHOT = -6

-- Returns the time, the ms until the lock's key expires, its contents and its
-- queue's. A foreign value may be a secret, so it stays here.
local function inspect(key, queue)
  local lock, holders = readLock(key), {}
  if lock.mode == FOREIGN then
    holders = ''
  elseif lock.count > 0 then
    holders = lock.value or call('ZRANGE', key, 0, -1, 'WITHSCORES')
  end
  return { SNAPSHOT, nowMicros(), call('PTTL', key), holders, call('ZRANGE', queue, 0, -1, 'WITHSCORES') }
end

local function markRevoked(lock, id)
  if lock.mode == 'x' then
    call('SET', lock.key, revokedForm(lock.value), 'KEEPTTL')
    return
  end
  local holders = call('ZRANGEBYSCORE', lock.key, 0, '+inf', 'WITHSCORES')
  for i = 1, #holders, 2 do
    local holder = holders[i]
    if idOf(holder) == id and holder ~= revokedForm(holder) then
      call('ZADD', lock.key, holders[i + 1], revokedForm(holder))
      call('ZREM', lock.key, holder)
    end
  end
end

-- Leaves the holder's expiry alone: its work may still be running. Like a
-- renewal, it touches only the lock's own key.
local function revoke(key, record)
  local lock = readLock(key)
  if not tokenOf(lock, record) then
    return GONE
  end
  keepFor(key, 1) -- a first write that a server out of memory allows
  markRevoked(lock, idOf(record))
  tell(record, 'revoked ' .. key)
  return DONE
end

-- What operators ask for. Their record is only "dlock1 <id>".

local SNAPSHOT = -6

-- Returns a cursor if there is more; the time; the ms until the lock's key expires; a page of
-- its holders; and one of its waiters. A claim is its record, the score of that, and the score
-- of its id. A foreign value may be a secret, so it stays here.
local function inspect(request)
  local lock, holders, waiters = readLock(), {}, {}
  local page, nextHolder, lastWaiter = {}, nil, match(request, ' >(%d+)')
  if steps <= 1 then
    return AGAIN
  elseif lock.mode == FOREIGN or lock.value then
    holders = lastWaiter and {} or lock.value or '' -- a later page would add the next holder
  elseif lock.count > 0 then
    page, nextHolder = pageOfHolders(request)
  end
  steps = steps - math.floor(#page / 20)
  for i = 1, #page, 2 do
    holders[#holders + 1] = { page[i], page[i + 1], redis.call('ZSCORE', KEYS[1], idOf(page[i])) }
  end

  lastWaiter = lastWaiter or '0'
  page = redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. lastWaiter, '+inf', 'WITHSCORES', 'LIMIT', '0', digits(PAGE))
  for i = 1, #page, 2 do
    waiters[#waiters + 1] = { page[i], page[i + 1], redis.call('ZSCORE', KEYS[2], idOf(page[i])) }
  end
  steps = steps - math.ceil(#waiters / 5)
  local cursor = (nextHolder or #waiters == PAGE) and format(' >%d @%d', page[#page] or lastWaiter, nextHolder or 2 ^ 53)
  return { SNAPSHOT, cursor or '', nowMicros(), redis.call('PTTL', KEYS[1]), holders, waiters }
end

-- Leaves the holder up to a TTL: its work may still be running. Like a
-- renewal, it touches only the lock's own key.
local function revoke(request)
  local lock = readLock()
  local holder, reply = findHolder(lock, request)
  if not holder then
    return reply
  end
  keepLockFor(1) -- a first write that a server out of memory allows
  if lock.value then
    cutHolders(lock)
    redis.call('SET', KEYS[1], revokedForm(lock.value), 'XX', 'KEEPTTL')
  else
    local expiry = redis.call('ZSCORE', KEYS[1], holder)
    holdersRead[idOf(holder)] = revokedForm(holder)
    redis.call('ZADD', KEYS[1], digits(math.min(expiry, now() + ttlOf(holder))), revokedForm(holder))
    if holder ~= revokedForm(holder) then
      redis.call('ZREM', KEYS[1], holder)
    end
  end
  tell(request, 'revoked ' .. KEYS[1])
  return DONE
end


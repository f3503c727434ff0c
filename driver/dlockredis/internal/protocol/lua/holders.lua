-- A lock's own key holds all of its holders, and expires with the last.
--
-- Exclusive: a string, "<record> <token>".
-- Shared or counted: a sorted set with two members for each holder: its record,
-- scored by its expiry in ms, and its id, scored by its token, negated.
-- Anything else was written by somebody else, and is a holder to wait for.
--
-- On Kvrocks a key can expire while a script runs, so no command counts on its being there still.

local FOREIGN = 'f'

local function keepLockFor(ms)
  local left = redis.call('PTTL', KEYS[1])
  redis.call('PEXPIRE', KEYS[1], digits(math.max(left, ms)))
end

-- Drops the holders that have expired, and describes the rest. Any that it has no steps for still count.
local function readLock()
  local lock = { count = 0 }
  local sample = redis.call('MGET', KEYS[1])[1] -- unlike GET, no error on another type
  local kind = sample and 'string' or redis.call('TYPE', KEYS[1]).ok
  if kind == 'none' then
    return lock
  elseif kind ~= 'string' then
    sample = kind == 'zset' and redis.call('ZRANGE', KEYS[1], '-1', '-1')[1] or ''
  end
  if not isRecord(sample) then
    lock.count, lock.mode = 1, FOREIGN
  elseif kind == 'string' then
    lock.count, lock.mode, lock.limit, lock.value = 1, 'x', '0', sample
  else
    local expired = redis.call('ZRANGEBYSCORE', KEYS[1], '0', digits(now()), 'LIMIT', '0', digits(math.max(steps, 0)))
    for _, holder in ipairs(expired) do
      redis.call('ZREM', KEYS[1], holder, idOf(holder))
    end
    steps, unfinished = steps - #expired, #expired == steps
    lock.count = redis.call('ZCARD', KEYS[1]) / 2
    lock.mode, lock.limit = termsOf(sample)
  end
  return lock
end

local function admits(lock, record)
  if lock.count == 0 then
    return true
  end
  local mode, limit = termsOf(record)
  return mode == lock.mode and (mode == 's' or lock.count < tonumber(limit))
end

-- Adds a holder for ms, and returns its token.
local function grant(lock, record, ms)
  local token = nextToken()
  lock.mode, lock.limit = termsOf(record)
  if lock.mode == 'x' then
    lock.value = record .. ' ' .. digits(token)
    redis.call('SET', KEYS[1], lock.value, 'PX', digits(ms))
  else
    redis.call('ZADD', KEYS[1], digits(now() + ms), record, digits(-token), idOf(record))
    keepLockFor(ms)
  end
  lock.count = lock.count + 1
  return token
end

-- Returns the claim's token if it is a holder, even a revoked one.
local function tokenOf(lock, record)
  if lock.count == 0 or lock.mode == FOREIGN then
    return nil
  elseif lock.mode == 'x' then
    return idOf(lock.value) == idOf(record) and tonumber(match(lock.value, '%d+$', -20))
  end
  local negated = redis.call('ZSCORE', KEYS[1], idOf(record))
  return negated and -negated
end

local function isRevoked(lock, holder)
  if lock.mode == 'x' then
    return sub(lock.value, 41, 41) == 'X'
  end
  return not redis.call('ZSCORE', KEYS[1], holder)
end

local function setToken(lock, holder, token)
  if lock.mode == 'x' then
    redis.call('SET', KEYS[1], holder .. ' ' .. token, 'XX', 'KEEPTTL')
  else
    redis.call('ZADD', KEYS[1], '-' .. token, idOf(holder))
  end
end

-- Gives a holder a full TTL again. PEXPIRE comes first: a server that is out of
-- memory allows it, and then the rest of the script.
local function extend(record)
  local ttl = ttlOf(record)
  if termsOf(record) == 'x' then
    redis.call('PEXPIRE', KEYS[1], digits(ttl))
  else
    keepLockFor(ttl)
    redis.call('ZADD', KEYS[1], digits(now() + ttl), record)
  end
end

local function removeHolder(lock, record)
  lock.count = lock.count - 1
  if lock.count == 0 then
    redis.call('DEL', KEYS[1])
  else
    redis.call('ZREM', KEYS[1], record, revokedForm(record), idOf(record))
    local last = redis.call('ZRANGE', KEYS[1], '-1', '-1', 'WITHSCORES')[2]
    redis.call('PEXPIRE', KEYS[1], digits((last or 0) - now()))
  end
end

-- After the clock has stepped back, a claim has more time left than its TTL, and a dead one would
-- block for that long. It is safe to cut it to a TTL from now, which is all that its client counts on.
local cutLock -- whose shared holders have been cut

-- Cuts the holders that have over ms left. Returns the ms until the first expires, or -1 if it never does.
local function cutHolders(lock, ms)
  if lock.mode == 'x' or lock.mode == FOREIGN then
    local left = redis.call('PTTL', KEYS[1])
    if lock.value and left > ttlOf(lock.value) then
      extend(lock.value)
      return ttlOf(lock.value)
    end
    return left == -2 and 0 or left
  end
  if cutLock ~= KEYS[1] then
    cutLock = KEYS[1]
    local last = redis.call('ZREVRANGEBYSCORE', KEYS[1], '+inf', digits(now() + ms + 1), 'WITHSCORES', 'LIMIT', '0', digits(math.max(steps, 1)))
    for i = 1, #last, 2 do
      if last[i + 1] - now() > ttlOf(last[i]) then
        redis.call('ZADD', KEYS[1], digits(now() + ttlOf(last[i])), last[i])
        unfinished = true
      end
    end
    steps = steps - #last / 2
  end
  return math.max(0, (redis.call('ZRANGEBYSCORE', KEYS[1], '0', '+inf', 'WITHSCORES', 'LIMIT', '0', '1')[2] or now()) - now())
end


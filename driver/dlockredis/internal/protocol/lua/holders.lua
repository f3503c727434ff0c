-- A lock's own key holds all of its holders, and expires with the last.
--
-- Exclusive: a string, "<record> <token>".
-- Shared or counted: a sorted set with two members for each holder: its record,
-- scored by its expiry in ms, and its id, scored by its token, negated.
-- Anything else was written by somebody else, and is a holder to wait for.

local FOREIGN = 'f'

-- Drops the holders that have expired, and describes the rest.
local function readLock(key)
  local lock = { key = key, count = 0 }
  local sample = call('MGET', key)[1] -- unlike GET, no error on another type
  local kind = sample and 'string' or call('TYPE', key).ok
  if kind == 'none' then
    return lock
  elseif kind ~= 'string' then
    sample = kind == 'zset' and call('ZRANGE', key, '-1', '-1')[1] or ''
  end
  if not isRecord(sample) then
    lock.count, lock.mode = 1, FOREIGN
  elseif kind == 'string' then
    lock.count, lock.mode, lock.limit, lock.value = 1, 'x', '0', sample
  else
    for _, expired in ipairs(call('ZRANGEBYSCORE', key, 0, now())) do
      call('ZREM', key, expired, idOf(expired))
    end
    lock.count = call('ZCARD', key) / 2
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
    call('SET', lock.key, lock.value, 'PX', ms)
  else
    call('ZADD', lock.key, now() + ms, record, -token, idOf(record))
    keepFor(lock.key, ms)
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
  local negated = call('ZSCORE', lock.key, idOf(record))
  return negated and -negated
end

local function isRevoked(lock, holder)
  if lock.mode == 'x' then
    return sub(lock.value, 41, 41) == 'X'
  end
  return not call('ZSCORE', lock.key, holder)
end

local function setToken(lock, holder, token)
  if lock.mode == 'x' then
    call('SET', lock.key, holder .. ' ' .. token, 'KEEPTTL')
  else
    call('ZADD', lock.key, '-' .. token, idOf(holder))
  end
end

-- Gives a holder a full TTL again. PEXPIRE comes first: a server that is out of
-- memory allows it, and then the rest of the script.
local function extend(key, record)
  local mode, _, ttl = termsOf(record)
  if mode == 'x' then
    call('PEXPIRE', key, ttl)
  else
    keepFor(key, ttl)
    call('ZADD', key, now() + ttl, record)
  end
end

local function removeHolder(lock, record)
  lock.count = lock.count - 1
  if lock.count == 0 then
    call('DEL', lock.key)
  else
    call('ZREM', lock.key, record, revokedForm(record), idOf(record))
    call('PEXPIRE', lock.key, call('ZRANGE', lock.key, -1, -1, 'WITHSCORES')[2] - now())
  end
end

-- Returns the ms until the first holder expires, or -1 if it never does.
local function nextExpiry(lock)
  if lock.mode == 'x' or lock.mode == FOREIGN then
    return call('PTTL', lock.key)
  end
  return call('ZRANGEBYSCORE', lock.key, 0, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2] - now()
end

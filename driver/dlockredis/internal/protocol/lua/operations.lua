-- The general path.

local BUSY = -1
local CONFLICT = -3 -- followed by the limit in use
local WAITING = -4 -- followed by placeOf's results, and 1 if no message will come
local REVOKED = -5

-- The letter of ACQUIRE is a.
local TRY, POLL, RENEW, RELEASE, TOMBSTONE, FENCE, RESERVE, INSPECT, REVOKE, EXTEND_TICKET, RELEASE_TICKET = byte('tpnrbfkived', 1, 11)

local carriesOn -- the lock for which a waiter has been told to poll again at once

local function keepWaiting(lock, record, arrival, holderExpiry)
  setExpiry(idOf(record), ttlOf(record))
  if unfinished and carriesOn ~= KEYS[1] then
    carriesOn = KEYS[1]
    return { WAITING, 0, 0, 0 }
  end
  local ahead, untilExpiry = placeOf(arrival, holderExpiry)
  return { WAITING, ahead, untilExpiry, (ahead == 0 and lock.mode == FOREIGN) and 1 or 0 }
end

-- Handles a claim that the store does not know yet.
local function admit(operation, lock, head, record)
  local _, limit = termsOf(record)
  local limitInUse = lock.count > 0 and lock.limit or head and select(2, termsOf(head))
  local conflicts = limitInUse and limitInUse ~= limit
  if not conflicts and not head and admits(lock, record) then
    return grant(lock, record, ttlOf(record))
  end
  local holderExpiry = cutHolders(lock, ttlOf(record))
  -- Dead waiters have records and tombstones have expiries, but only a live waiter has both.
  local most = tonumber(match(record, '"max_waiters":(%d+)}$', -40) or 0)
  if conflicts or operation == TRY or
    (most > 0 and redis.call('ZCOUNT', KEYS[2], '(0', '+inf') >= most and redis.call('ZCOUNT', KEYS[2], '-inf', digits(-now() - 1)) >= most) then
    return unfinished and AGAIN or conflicts and { CONFLICT, tonumber(limitInUse) } or BUSY
  end
  local arrival = nextToken()
  redis.call('ZADD', KEYS[2], digits(arrival), record)
  return keepWaiting(lock, record, arrival, holderExpiry)
end

-- ACQUIRE and TRY create the claim if need be; POLL never does. All three renew
-- it if it exists.
local function acquire(operation, record)
  beginWrites()
  local lock = readLock()
  local head = advance(lock)
  if inRestartGrace() then
    cutHolders(lock, ttlOf(record)) -- after a step back, the dead then expire during the grace, and not after it
    return inRestartGrace()
  end
  local token = tokenOf(lock, record)
  if token and isRevoked(lock, record) then
    return GONE -- its client never heard of the grant, and starts again
  elseif token then
    extend(record)
    return token
  elseif head and timeLeft(idOf(record)) then
    return keepWaiting(lock, record, redis.call('ZSCORE', KEYS[2], record), cutHolders(lock, ttlOf(record)))
  elseif operation == POLL or timeLeft('-' .. idOf(record)) then
    return GONE
  end
  return admit(operation, lock, head, record)
end

-- Touches only the lock's own key, so that it can run while a Cluster slot moves.
local function renew(record)
  local lock = readLock()
  if not tokenOf(lock, record) then
    return GONE
  elseif isRevoked(lock, record) then
    return REVOKED
  end
  extend(record)
  return DONE
end

-- Gives a holder the token that follows its record, and makes every later one higher.
local function fence(recordAndToken)
  local record, token = match(recordAndToken, '^(.*) (%d+)$')
  local lock = readLock()
  if not tokenOf(lock, record) or isRevoked(lock, record) then
    return GONE
  end
  setToken(lock, record, token)
  lastToken = math.max(lastToken or nextToken(), tonumber(token))
  return DONE
end

-- Removes a holder or a waiter, and hands over. TOMBSTONE also turns away a late copy of its request.
-- Its first write is a removal, which a server that is out of memory allows.
local function release(operation, record)
  if operation == TOMBSTONE then
    dropExpired()
  end
  local lock = readLock()
  local held = tokenOf(lock, record)
  if held then
    removeHolder(lock, record)
    advance(lock, true)
  else
    -- Only the id goes at first, which makes the waiter look expired. If it is the
    -- head, advance then drops it and wakes the next, who would otherwise not know
    -- that it must now poll for a foreign holder's release.
    redis.call('ZREM', KEYS[2], idOf(record))
    advance(lock)
    redis.call('ZREM', KEYS[2], record)
  end
  if operation == TOMBSTONE then
    setExpiry('-' .. idOf(record), ttlOf(record))
  end
  return held and DONE or GONE
end


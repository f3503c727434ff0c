-- Every operation is safe to run twice. Its reply is a token, one of the
-- outcomes below, a list that starts with one, or the text of an error.

local DONE = 0
local BUSY = -1
local GONE = -2 -- the claim is neither holder nor waiter
local CONFLICT = -3 -- followed by the limit in use
local WAITING = -4 -- followed by placeOf's results, and 1 if no message will come

-- The letter of ACQUIRE is a.
local TRY, POLL, RENEW, RELEASE, BURY = string.byte('tpnrb', 1, 5)

local function keepWaiting(lock, queue, record, arrival)
  local _, _, ttl = termsOf(record)
  setExpiry(queue, idOf(record), ttl)
  local ahead, due = placeOf(lock, queue, arrival)
  return { WAITING, ahead, due, (ahead == 0 and lock.mode == FOREIGN) and 1 or 0 }
end

-- Handles a claim that the store does not know yet.
local function admit(operation, lock, queue, head, record)
  local _, limit, ttl = termsOf(record)
  local limitInUse = lock.count > 0 and lock.limit or head and select(2, termsOf(head))
  if limitInUse and limitInUse ~= limit then
    return { CONFLICT, tonumber(limitInUse) }
  elseif not head and admits(lock, record) then
    return grant(lock, record, ttl)
  elseif operation == TRY then
    return BUSY
  end
  local arrival = nextToken()
  call('ZADD', queue, arrival, record)
  return keepWaiting(lock, queue, record, arrival)
end

-- ACQUIRE and TRY create the claim if need be; POLL never does. All three renew
-- it if it exists.
local function acquire(operation, key, queue, record)
  local mode, _, ttl = termsOf(record)
  if mode == 'x' and operation ~= POLL and not hasQueue(queue) then
    local token = nextToken()
    if call('SET', key, record .. ' ' .. digits(token), 'NX', 'PX', ttl) then
      return token
    end
  end

  dropExpired(queue)
  local lock = readLock(key)
  local head = advance(lock, queue)
  local token = tokenOf(lock, record)
  if token then
    extend(key, record)
    return token
  elseif head and timeLeft(queue, record) then
    return keepWaiting(lock, queue, record, call('ZSCORE', queue, record))
  elseif operation == POLL or call('ZSCORE', queue, '-' .. idOf(record)) then
    return GONE
  end
  return admit(operation, lock, queue, head, record)
end

-- Touches only the lock's own key, so that it can run while a Cluster slot moves.
local function renew(key, record)
  local holds
  if termsOf(record) == 'x' then
    holds = holdsAlone(key, record)
  else
    holds = tokenOf(readLock(key), record)
  end
  if not holds then
    return GONE
  end
  extend(key, record)
  return DONE
end

-- Removes a holder or a waiter, and hands over. BURY also leaves a tombstone.
local function release(operation, key, queue, record)
  if operation == RELEASE and not hasQueue(queue) and holdsAlone(key, record) then
    call('DEL', key)
    return DONE
  end

  dropExpired(queue)
  local lock = readLock(key)
  local held = tokenOf(lock, record)
  if held then
    removeHolder(lock, record)
    advance(lock, queue)
  else
    -- Die first and leave afterwards, so that advance sees if the head changes.
    call('ZREM', queue, idOf(record))
    advance(lock, queue)
    call('ZREM', queue, record)
  end
  if operation == BURY then
    local _, _, ttl = termsOf(record)
    setExpiry(queue, '-' .. idOf(record), ttl)
  end
  return held and DONE or GONE
end

local operations, replies = ARGV[1], {}
for i = 1, #operations do
  local operation, key, queue, record = string.byte(operations, i), KEYS[i], KEYS[#operations + i], ARGV[i + 1]
  local ok, reply
  if operation == RENEW then
    ok, reply = pcall(renew, key, record)
  elseif operation == RELEASE or operation == BURY then
    ok, reply = pcall(release, operation, key, queue, record)
  else
    ok, reply = pcall(acquire, operation, key, queue, record)
  end
  if not ok then
    reply = type(reply) == 'table' and reply.err or tostring(reply)
    if find(reply, 'READONLY', 1, true) then
      -- Failing the whole call makes the client drop its connection to a replica.
      return redis.error_reply("READONLY You can't write against a read only replica.")
    end
  end
  replies[i] = reply
end
saveCounter()
return replies

-- A lock's queue is a sorted set with two members for each waiter: its record,
-- scored by its arrival, and its id, scored by its expiry in ms, negated. A
-- record whose id has expired is dead, and is dropped when it reaches the head.
--
-- "-<id>", scored like an id, is a tombstone: it turns away a request that
-- arrives after its own release.

-- A server that is out of memory allows this as a script's first write, and then the rest.
local function beginWrites()
  redis.call('ZREM', KEYS[2], '')
end

-- Comes before whatever adds a member that only its expiry removes. It drops a few, but more than are added.
local function dropExpired()
  local expired = redis.call('ZRANGEBYSCORE', KEYS[2], digits(-now()), '0', 'LIMIT', '0', '8')
  redis.call('ZREM', KEYS[2], '', unpack(expired))
end

local function setExpiry(member, ttl)
  redis.call('ZADD', KEYS[2], digits(-(now() + ttl)), member)
  local left = redis.call('PTTL', KEYS[2])
  redis.call('PEXPIRE', KEYS[2], digits(math.max(left, ttl)))
end

-- Returns the ms until a member that is scored by its expiry has expired, unless it has.
local function timeLeft(member)
  local negated = redis.call('ZSCORE', KEYS[2], member)
  return negated and -negated > now() and -negated - now()
end

-- Tells a waiter its token, or with 0, to look again.
local function notify(record, token)
  tell(record, idOf(record) .. ' ' .. digits(token))
end

-- As cutHolders, for all waiters at once, so that the dead expire together. A queue
-- that is too long for that loses its head instead, who joins again if it is alive.
local function cutWaiters(head)
  local waiters = redis.call('ZRANGEBYSCORE', KEYS[2], '(0', '+inf', 'LIMIT', '0', '101')
  steps = steps - math.floor(#waiters / 20)
  if #waiters > 100 then
    notify(head, 0)
    return nil
  end
  for _, waiter in ipairs(waiters) do
    if (timeLeft(idOf(waiter)) or 0) > ttlOf(waiter) then
      setExpiry(idOf(waiter), ttlOf(waiter))
    end
  end
  return ttlOf(head)
end

-- Promotes waiters while they fit, and returns the record then at the head.
-- A promoted waiter keeps its expiry: however late it hears, it knows that it
-- holds until a TTL after its own last renewal, and a dead one blocks no longer.
local function advance(lock, callerIgnoresHead)
  local droppedPrevious = false
  while true do
    local head = redis.call('ZRANGEBYSCORE', KEYS[2], '(0', '+inf', 'LIMIT', '0', '1')[1]
    if not head then
      return nil
    end
    local left = timeLeft(idOf(head))
    if left and left > ttlOf(head) then
      left = cutWaiters(head)
    end
    if left and (not admits(lock, head) or inRestartGrace()) then
      if droppedPrevious and lock.mode == FOREIGN then
        -- A foreign holder publishes no release, so the head of the queue polls.
        -- This waiter has just become the head, and would sleep on unless woken.
        notify(head, 0)
      end
      return head
    elseif steps <= 0 then
      unfinished = true
      notify(head, 0) -- its poll carries on
      return head
    end
    steps = steps - 1
    if left then
      notify(head, grant(lock, head, left))
    end
    redis.call('ZREM', KEYS[2], head, idOf(head)) -- last, so that a grant that fails costs no place
    if left and callerIgnoresHead and lock.mode == 'x' then
      return nil -- nobody else fits, and looking would delay the hand-over
    end
    droppedPrevious = not left
  end
end

-- Returns how many are ahead of a waiter, and the ms until the first of the
-- lock's claims expires. No message announces that, so waiters look then.
-- Watching only the claim just ahead would miss what lies beyond a dead one.
local function placeOf(arrival, holderExpiry)
  local waiterExpiry = -redis.call('ZREVRANGEBYSCORE', KEYS[2], digits(-now() - 1), '-inf', 'WITHSCORES', 'LIMIT', '0', '1')[2] - now()
  local ahead = redis.call('ZCOUNT', KEYS[2], '(0', '(' .. digits(arrival))
  return ahead, holderExpiry < 0 and waiterExpiry or math.min(waiterExpiry, holderExpiry)
end


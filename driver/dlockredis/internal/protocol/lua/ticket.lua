-- Any client may act for a ticket. In place of a record it sends
-- "dlock1 <id> <digest> <user> <ms for which to use it>".
--
-- While a ticket is in use, its lock's queue has "+<id>" and "+<id><user>", which
-- are scored and dropped as tombstones are.

-- Returns a holder's record as it was before any revocation, if it is that of the ticket.
local function recordOfTicket(stored, digest)
  if match(stored, '^%a %d+ %d+ {"ticket":"(%w+)"', 41) == digest then
    return sub(stored, 1, 40) .. string.lower(sub(stored, 41, 41)) .. sub(stored, 42)
  end
end

-- Returns whether the ticket is in use by this user, and whether by another. It cuts a use as cutHolders would.
local function usersOf(record, user)
  local use = '+' .. idOf(record)
  local left = timeLeft(use)
  local own = left and timeLeft(use .. user)
  if left and left > ttlOf(record) then
    local score = digits(-(now() + left))
    for _, member in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], score, score)) do
      if sub(member, 1, #use) == use then
        setExpiry(member, ttlOf(record))
      end
    end
  end
  return own, left and not own
end

local function setUse(record, user, ms)
  local use = '+' .. idOf(record)
  if ms == 0 then
    redis.call('ZREM', KEYS[2], use, use .. user)
  else
    setExpiry(use .. user, ms)
    setExpiry(use, ms)
  end
end

local function actForTicket(operation, ticket)
  dropExpired()
  local digest, user, useFor = match(ticket, '^(%w+) (%w+) (%d+)', 41)
  local lock = readLock()
  local stored, reply = findHolder(lock, ticket)
  local record = stored and recordOfTicket(stored, digest)
  if not record then
    return stored and GONE or reply
  elseif operation == EXTEND_TICKET and isRevoked(lock, record) then
    return REVOKED
  end
  local usedByUser, usedByAnother = usersOf(record, user)
  if usedByAnother and (operation == RELEASE_TICKET or useFor ~= '0') then
    return BUSY
  elseif usedByUser or useFor ~= '0' then
    setUse(record, user, tonumber(useFor))
  end
  if operation == RELEASE_TICKET then
    return release(operation, record)
  end
  extend(record)
  return tokenOf(lock, record)
end


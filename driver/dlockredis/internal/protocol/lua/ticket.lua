-- Any client may act for a ticket. In place of a record it sends
-- "dlock1 <id> <digest> <user> <ms for which to use it>".
--
-- While a ticket is in use, its lock's queue has "+<id>" and "+<id><user>", which
-- are scored and dropped as tombstones are.

-- Returns the record of the ticket's holder as it was before any revocation, and its token.
local function holderOfTicket(lock, ticket, digest)
  local token = tokenOf(lock, ticket)
  local stored = token and (lock.value and match(lock.value, '^(.*) ') or findHolder(idOf(ticket)))
  if stored and match(stored, '^%a %d+ %d+ {"ticket":"(%w+)"', 41) == digest then
    return sub(stored, 1, 40) .. string.lower(sub(stored, 41, 41)) .. sub(stored, 42), token
  end
end

-- Returns whether the ticket is in use by this user, and whether by another.
local function usersOf(record, user)
  local use = '+' .. idOf(record)
  local anybody = redis.call('ZSCORE', KEYS[2], use)
  local own = anybody and redis.call('ZSCORE', KEYS[2], use .. user)
  return own, anybody and not own
end

local function setUse(record, user, ms)
  local use = '+' .. idOf(record)
  if ms == '0' then
    redis.call('ZREM', KEYS[2], use, use .. user)
  else
    setExpiry(use .. user, ms)
    setExpiry(use, ms)
  end
end


-- The parts of a record, and what holders and waiters have in common.

local sub = string.sub

local GONE = -2 -- the claim is neither holder nor waiter

local function isRecord(text)
  return sub(text, 1, 7) == 'dlock1 ' and find(text, '^%a %d+ %d+ ', 41)
end

local function idOf(record)
  return sub(record, 8, 39)
end

-- Returns the mode, the limit and the TTL, as text.
local function termsOf(record)
  local mode, limit, ttl = match(record, '^(%a) (%d+) (%d+)', 41)
  return string.lower(mode), limit, ttl
end

local function revokedForm(record)
  return sub(record, 1, 40) .. string.upper(sub(record, 41, 41)) .. sub(record, 42)
end

local millis

local function now()
  millis = millis or math.floor(nowMicros() / 1000)
  return millis
end

-- Numbers go to Redis as text: its own conversion is slow, and other servers' may round.
local function digits(number)
  return format('%d', number)
end


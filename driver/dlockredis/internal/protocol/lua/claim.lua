-- The parts of a record, and what holders and waiters have in common.

local sub = string.sub

local GONE = -2 -- the claim is neither holder nor waiter
local AGAIN = -7 -- the operation has run out of steps; a cursor may follow, to put after its record

-- A step is the work on one claim other than the caller's. A script has so many, and then one for
-- each operation, so that no crowd keeps the server from its other clients. What is left over is
-- marked unfinished, for a later call.
local steps, unfinished = 100, false

local function isRecord(text)
  return sub(text, 1, 7) == 'dlock1 ' and find(text, '^%a %d+ %d+ ', 41)
end

local function idOf(record)
  return sub(record, 8, 39)
end

-- Returns the mode and the limit, as text.
local function termsOf(record)
  local mode, limit = match(record, '^(%a) (%d+)', 41)
  return string.lower(mode), limit
end

local function ttlOf(record)
  return tonumber(match(record, '^%a %d+ (%d+)', 41))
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


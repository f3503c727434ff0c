-- The files of this directory make one script: claim, holders, queue, operations.
--
-- KEYS     n locks, then their n queues, then the token counter
-- ARGV[1]  n letters, one for each operation
-- ARGV[2…] n records, one for each operation's claim
--
-- A record is "dlock1 <id> <mode> <limit> <TTL in ms> <JSON for operators>".
-- The id is 32 hex digits, of which the first 16 name the client's channel. The
-- mode is x (exclusive), s (shared) or c (counted).

local call, find, format, match, sub = redis.call, string.find, string.format, string.match, string.sub

local function isRecord(text)
  return sub(text, 1, 7) == 'dlock1 '
end

local function idOf(record)
  return sub(record, 8, 39)
end

-- Returns the mode, the limit and the TTL, as text.
local function termsOf(record)
  return match(record, '^(%a) (%d+) (%d+)', 41)
end

-- The clock is read once, since it runs on during a script on some versions.
local micros, millis

local function now()
  if not millis then
    local time = call('TIME')
    micros = time[1] * 1000000 + time[2]
    millis = math.floor(micros / 1000)
  end
  return millis
end

-- Tokens follow the clock, so they rise even if the counter is lost, and the
-- counter, so they rise even if the clock steps back. They also order waiters.
local counter, lastToken = KEYS[#KEYS], nil

local function nextToken()
  if not lastToken then
    now()
    lastToken = math.max(tonumber(call('GET', counter)) or 0, micros - 1)
  end
  lastToken = lastToken + 1
  return lastToken
end

-- Lua's own conversion to text keeps only 14 digits.
local function digits(number)
  return format('%d', number)
end

local function saveCounter()
  if lastToken then
    call('SET', counter, digits(lastToken))
  end
end

-- Makes key last for at least ms.
local function keepFor(key, ms)
  call('PEXPIRE', key, math.max(call('PTTL', key), tonumber(ms)))
end

-- The files of this directory make one script: call, shortcut, claim, holders,
-- queue, operator, operations.
--
-- KEYS     n locks; then, unless all renew or revoke, their n queues and the token counter
-- ARGV[1]  n letters, one for each operation; a capital if its claim is exclusive
-- ARGV[2…] n records, one for each operation's claim; then the restart grace in ms, if any
--
-- A record is "dlock1 <id> <mode> <limit> <TTL in ms> <JSON for operators>".
-- The id is 32 hex digits, of which the first 16 name the client's channel. The
-- mode is x (exclusive), s (shared) or c (counted). Revoking a holder makes its
-- stored mode a capital, so that no renewal finds the record.
--
-- The operations of a call are concurrent, and each is safe to run twice. The
-- reply to each is a token, an outcome, a list that starts with an outcome, or
-- the text of an error.

local KEYS, ARGV, call, string = KEYS, ARGV, redis.call, string
local byte, find, format, match = string.byte, string.find, string.format, string.match
local operations, counter, replies = ARGV[1], KEYS[#KEYS], {}
local n = #operations

local DONE = 0

-- The clock is read once, since it runs on during a script on some versions.
local micros

local function nowMicros()
  if not micros then
    local time = call('TIME')
    micros = time[1] * 1000000 + time[2]
  end
  return micros
end

-- Tokens follow the clock, so they rise even if the counter is lost, and the
-- counter, so they rise even if the clock steps back. They also order waiters.
local lastToken

local function nextToken()
  lastToken = 1 + (lastToken or math.max(tonumber(call('GET', counter)) or 0, nowMicros()))
  return lastToken
end

-- Returns an error while the restart grace lasts, in which nothing may be granted.
-- Uptime is in whole seconds, and may be up to one too high.
local graceError

local function inRestartGrace()
  local grace = ARGV[n + 2]
  if grace and graceError == nil then
    local info = redis.pcall('INFO', 'server')
    if type(info) ~= 'string' then
      graceError = 'NOINFO ' .. info.err
    else
      local left = grace - 1000 * (match(info, 'uptime_in_seconds:(%-?%d+)') - 1)
      graceError = left > 0 and format('GRACE Redis has just started, and grants no lock for up to %d ms more', left)
    end
  end
  return graceError
end

local function finish()
  if lastToken then
    call('SET', counter, format('%d', lastToken)) -- Lua's own conversion keeps only 14 digits
  end
  return replies
end

-- The clock is read once, since it runs on during a script on some versions.
local micros

local function nowMicros()
  micros = micros or readClock()
  return micros
end

-- Tokens follow the clock, so they rise even if the counter is lost, and the
-- counter, so they rise even if the clock steps back. They also order waiters.
local lastToken

local function nextToken()
  lastToken = 1 + (lastToken or math.max(tonumber(redis.call('GET', KEYS[3])) or 0, nowMicros()))
  return lastToken
end

local function finish()
  if lastToken then
    redis.call('SET', KEYS[3], format('%d', lastToken)) -- Lua's own conversion keeps only 14 digits
  end
  return replies
end


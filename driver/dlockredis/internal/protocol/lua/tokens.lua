-- The clock is read once, since it runs on during a script on some versions.
local micros

local function nowMicros()
  micros = micros or readClock()
  return micros
end

-- Tokens follow the clock, so they rise even if the counter is lost, and the
-- counter, so they rise even if the clock steps back. They also order waiters.
--
-- A counter that a wrong clock has run ahead would fall when it is lost. So where the
-- server's clock and the client's disagree, it follows the earlier. A missing one starts
-- from the client's, since a server that has just lost its data is the likelier to be wrong.
local lastToken

local function nextToken()
  if not lastToken then
    local counter, clock, clients = tonumber(redis.call('GET', KEYS[3])), nowMicros(), tonumber(ARGV[n + 2])
    if math.abs(clock - clients) > CLOCKS_AGREE then
      clock = counter and math.min(clock, clients) or clients
    end
    lastToken = math.max(counter or 0, clock)
  end
  lastToken = lastToken + 1
  return lastToken
end

local function finish()
  if lastToken then
    redis.call('SET', KEYS[3], format('%d', lastToken)) -- Lua's own conversion keeps only 14 digits
  end
  return replies
end


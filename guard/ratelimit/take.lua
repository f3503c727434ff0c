-- Takes tokens from a bucket. Returns 1 if it had enough, and how many are left.
--
-- KEYS  the bucket: "dlock1 <tokens> <when, in microseconds>", or nothing if it is full
-- ARGV  tokens a second; the burst; the cost

local rate, burst, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local now = readClock()

local tokens = burst
local stored, at = string.match(redis.call('GET', KEYS[1]) or '', '^dlock1 (%S+) (%d+)')
if stored then
  tokens = math.min(burst, stored + math.max(now - at, 0) * rate / 1000000)
end

local taken = tokens >= cost
if taken then
  tokens = tokens - cost
end
local left = string.format('%.17g', tokens)
-- After the clock has stepped back, even a refusal writes, or none would be added until it caught up.
if taken or now < tonumber(at) then
  local untilFull = math.ceil((burst - tokens) / rate * 1000) + 1
  redis.call('SET', KEYS[1], string.format('dlock1 %s %d', left, now), 'PX', string.format('%d', untilFull))
end
return { taken and 1 or 0, left }

-- Returns the server's time in microseconds. Some services refuse TIME in a
-- script. The time is then read, to the millisecond, from how long the first key
-- has left until a fixed moment, and that key is put back as it was.
local function readClock()
  local time = redis.pcall('TIME')
  if time[1] then
    return time[1] * 1000000 + time[2]
  end
  local year2286, left = '9999999999000', redis.call('PTTL', KEYS[1])
  if redis.call('PEXPIREAT', KEYS[1], year2286) == 0 then
    redis.call('SET', KEYS[1], '')
    redis.call('PEXPIREAT', KEYS[1], year2286)
  end
  local now = year2286 - redis.call('PTTL', KEYS[1])
  if left == -2 then
    redis.call('DEL', KEYS[1])
  elseif left == -1 then
    redis.call('PERSIST', KEYS[1])
  else
    redis.call('PEXPIREAT', KEYS[1], string.format('%d', now + left))
  end
  return now * 1000
end


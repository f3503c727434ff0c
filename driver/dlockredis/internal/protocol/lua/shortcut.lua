-- Most calls are for a mutex that nobody waits for. This settles them before the rest
-- of the script has cost anything to define, and so is as fast as a script of its own.
-- That would cost a second round trip whenever it found a queue.
--
-- A lone operation's reply comes without a list around it. RA and RT are a release
-- that nobody waits for, and the same client's next claim.

local isFree = false

if operations == 'A' or operations == 'T' then
  isFree = redis.call('EXISTS', KEYS[1], KEYS[2]) == 0
elseif operations == 'N' or ((operations == 'R' or operations == 'RA' or operations == 'RT') and redis.call('EXISTS', KEYS[2]) == 0) then
  local holder = redis.call('MGET', KEYS[1])[1]
  isFree = holder and find(holder, ARGV[2], 1, true) == 1
  if isFree and operations == 'N' then
    redis.call('PEXPIRE', KEYS[1], match(ARGV[2], '%d+', 45))
    return DONE
  elseif isFree and operations == 'R' then
    redis.call('DEL', KEYS[1])
    return DONE
  end
end

local time = isFree and not inRestartGrace() and redis.pcall('TIME')
time = time and time[1] and time[1] * 1000000 + time[2]
if time and math.abs(time - ARGV[n + 2]) <= CLOCKS_AGREE then
  local record, counter = ARGV[n + 1], redis.call('GET', KEYS[3])
  local token = 1 + math.max(tonumber(counter) or 0, time) -- as in tokens.lua
  local text = format('%d', token)
  local stored = redis.pcall('SET', KEYS[1], record .. ' ' .. text, n == 1 and 'NX' or 'XX', 'PX', match(record, '%d+', 45))
  if stored and stored.ok then
    redis.call('SET', KEYS[3], text)
    return n == 1 and token or { DONE, token }
  elseif n == 1 and stored and find(stored.err, 'OOM', 1, true) then
    return stored.err
  end
end


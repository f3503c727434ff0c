-- Most operations are alone, and on a mutex that nobody waits for. They are settled
-- here, in few commands, and before the functions below have cost anything to define.

if operations == 'A' or operations == 'T' then
  if redis.call('EXISTS', KEYS[1], KEYS[2]) == 0 and not inRestartGrace() then
    local token = nextToken()
    local stored = redis.pcall('SET', KEYS[1], ARGV[2] .. format(' %d', token), 'NX', 'PX', match(ARGV[2], '%d+', 45))
    if stored and stored.ok then
      replies[1] = token
      return finish()
    elseif stored and find(stored.err, 'OOM', 1, true) then
      return { stored.err }
    end
  end
elseif operations == 'N' or (operations == 'R' and redis.call('EXISTS', KEYS[2]) == 0) then
  local holder = redis.call('MGET', KEYS[1])[1]
  if holder and find(holder, ARGV[2], 1, true) == 1 then
    if operations == 'N' then
      redis.call('PEXPIRE', KEYS[1], match(ARGV[2], '%d+', 45))
    else
      redis.call('DEL', KEYS[1])
    end
    return { DONE }
  end
end


-- As shortcut.lua, but with one command for all the locks wherever it can.
-- Whatever is left without a reply takes the general path.

do
  local ACQUIRE, TRY, RENEW, RELEASE = byte('ATNR', 1, 4)
  local call, left, freed = redis.call, n, {}
  local holders = find(operations, '[NR]') and call('MGET', unpack(DECLARED, 1, n))
  local token, suffix -- different keys can share a token

  -- SET NX alone would not do: on Kvrocks it overwrites the sorted set of a lock's readers.
  local obstacles = find(operations, '[ATR]') and { unpack(DECLARED, n + 1, 2 * n) }
  for i in string.gmatch(operations, '()[AT]') do
    if not (holders and holders[i]) then
      obstacles[#obstacles + 1] = DECLARED[i]
    end
  end
  local anyObstacle = obstacles and call('EXISTS', unpack(obstacles)) > 0

  for i = 1, n do
    local operation, record, key = byte(operations, i), ARGV[i + 1], DECLARED[i]
    if operation == RENEW then
      if holders[i] and find(holders[i], record, 1, true) == 1 then
        call('PEXPIRE', key, match(record, '%d+', 45))
        replies[i], left = DONE, left - 1
      end
    elseif operation == RELEASE then
      if holders[i] and find(holders[i], record, 1, true) == 1 and not (anyObstacle and call('EXISTS', DECLARED[n + i]) > 0) then
        freed[#freed + 1] = key
        replies[i], left = DONE, left - 1
      end
    elseif (operation == ACQUIRE or operation == TRY) and not (anyObstacle and call('EXISTS', key, DECLARED[n + i]) > 0) and not inRestartGrace() then
      if not token then
        token = nextToken()
        suffix = format(' %d', token)
      end
      local stored = redis.pcall('SET', key, record .. suffix, 'NX', 'PX', match(record, '%d+', 45)) -- a mutex may have it
      if stored and stored.ok then
        replies[i], left = token, left - 1
      elseif stored and find(stored.err, 'OOM', 1, true) then
        replies[i], left = stored.err, left - 1
      end
    end
  end

  if freed[1] then
    call('DEL', unpack(freed))
  end
  if left == 0 then
    return finish()
  end
end


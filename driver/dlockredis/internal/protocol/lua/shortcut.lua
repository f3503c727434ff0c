-- Most operations are on a mutex that nobody waits for. They are settled here,
-- in few commands, and before the functions below have cost anything to define.
-- Whatever is left without a reply takes the general path.

do
  local ACQUIRE, TRY, RENEW, RELEASE = byte('ATNR', 1, 4)
  local left, freed = n, {}
  local holders = find(operations, '[NR]') and call('MGET', unpack(KEYS, 1, n))
  local anyQueue = find(operations, '[ATR]') and call('EXISTS', unpack(KEYS, n + 1, 2 * n)) > 0
  local token, suffix -- different keys can share a token

  for i = 1, n do
    local operation, record = byte(operations, i), ARGV[i + 1]
    if operation == RENEW then
      if holders[i] and find(holders[i], record, 1, true) == 1 then
        call('PEXPIRE', KEYS[i], match(record, '%d+', 45))
        replies[i], left = DONE, left - 1
      end
    elseif operation ~= RELEASE and operation ~= ACQUIRE and operation ~= TRY then
      -- not for the shortcut
    elseif anyQueue and (n == 1 or call('EXISTS', KEYS[n + i]) == 1) then
      -- nor is a lock with waiters
    elseif operation == RELEASE then
      if holders[i] and find(holders[i], record, 1, true) == 1 then
        freed[#freed + 1] = KEYS[i]
        replies[i], left = DONE, left - 1
      end
    elseif not inRestartGrace() then
      if not token then
        token = nextToken()
        suffix = format(' %d', token)
      end
      local stored = redis.pcall('SET', KEYS[i], record .. suffix, 'NX', 'PX', match(record, '%d+', 45))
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

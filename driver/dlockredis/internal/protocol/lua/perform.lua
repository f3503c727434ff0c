-- Performs what the shortcuts have left. A script has operator.lua and ticket.lua only if a call needs them.

local function perform(operation, record)
  if operation == RENEW then
    return renew(record)
  elseif operation == RESERVE then
    local outcome = renew(record)
    return outcome == DONE and nextToken() or outcome
  elseif operation == FENCE then
    return fence(record)
  elseif operation == RELEASE or operation == TOMBSTONE then
    return release(operation, record)
  elseif operation == INSPECT then
    return inspect(record)
  elseif operation == REVOKE then
    return revoke(record)
  elseif operation == EXTEND_TICKET or operation == RELEASE_TICKET then
    return actForTicket(operation, record)
  end
  return acquire(operation, record)
end

operations = string.lower(operations)
for i = 1, n do
  if not replies[i] then
    turnTo(i)
    steps, unfinished = math.max(steps, 1), false
    local ok, reply = pcall(perform, byte(operations, i), ARGV[i + 1])
    if not ok then
      reply = type(reply) == 'table' and reply.err or tostring(reply)
      if find(reply, 'READONLY', 1, true) then
        -- Failing the whole call makes the client drop its connection to a replica.
        return redis.error_reply("READONLY You can't write against a read only replica.")
      end
    end
    replies[i] = reply
  end
end
return finish()

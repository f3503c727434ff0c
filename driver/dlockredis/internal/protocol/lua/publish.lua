-- Sends a message to a claim's client. Messages only save time, so a user who
-- may not publish is no error.
function tell(record, message)
  local channel = 'dlock:client:' .. sub(record, 8, 23)
  redis.pcall('PUBLISH', channel, message)
end


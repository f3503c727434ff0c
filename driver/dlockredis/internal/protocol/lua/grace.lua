-- Returns an error while the restart grace lasts, in which nothing may be granted.
-- Uptime is in whole seconds, and may be up to one too high.
local graceError

function inRestartGrace()
  if graceError == nil then
    local info = redis.pcall('INFO', 'server')
    local uptime = type(info) == 'string' and match(info, 'uptime_in_seconds:(%-?%d+)')
    if uptime then
      local left = ARGV[n + 2] - 1000 * (uptime - 1)
      graceError = left > 0 and format('GRACE grants no lock for up to %d ms more', left)
    else
      graceError = 'NOINFO ' .. (info.err or 'it does not give the uptime')
    end
  end
  return graceError
end


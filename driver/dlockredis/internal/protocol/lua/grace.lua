-- Returns an error while the restart grace lasts, in which nothing may be granted.
--
-- Uptime is in whole seconds, and may be up to one too high. It is reckoned from the
-- wall clock, so after a step back it says nothing. The client may then know that the
-- grace is over, or the counter show a grant from after it.
local graceError

local function hasGrantedSince(uptime, seconds)
  local time, counter = redis.pcall('TIME'), redis.call('GET', KEYS[3])
  return time[1] and counter and counter / 1000000 > time[1] - uptime + seconds
end

function inRestartGrace()
  if graceError == nil then
    local info = redis.pcall('INFO', 'server')
    local uptime = type(info) == 'string' and tonumber(match(info, 'uptime_in_seconds:(%-?%d+)'))
    local grace = ARGV[n + 3] / 1000
    if not uptime then
      graceError = 'NOINFO ' .. (info.err or 'it does not give the uptime')
    elseif uptime - 1 >= grace then
      graceError = false
    else
      local run = match(info, 'run_id:(%w+)')
      local isOver = run == ARGV[n + 4] or (uptime < 0 and hasGrantedSince(uptime, grace + 1))
      graceError = not isOver and format('GRACE %d %s', uptime, run or '')
    end
  end
  return graceError
end


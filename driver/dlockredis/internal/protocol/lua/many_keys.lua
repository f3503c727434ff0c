-- On a server that has all the keys, one call serves n locks. It declares them,
-- then their n queues and the counter, and the rest of the script sees one at a time.

local DECLARED = KEYS
local KEYS = { DECLARED[1], false, DECLARED[#DECLARED] }

function turnTo(i)
  KEYS[1], KEYS[2] = DECLARED[i], DECLARED[n + i]
end


-- Operators and tickets name a holder by its id alone, and a crowd of them is read a page at a time.

local PAGE = 500

-- Returns a page of shared or counted holders, each followed by its expiry, and where the next
-- one starts. A renewal moves a holder towards the end, so none is missed.
local function pageOfHolders(request)
  local from = match(request, ' @(%d+)$') or '0'
  local page = redis.call('ZRANGEBYSCORE', KEYS[1], from, '+inf', 'WITHSCORES', 'LIMIT', '0', digits(PAGE))
  steps = steps - math.ceil(#page / 30)
  return page, page[2 * PAGE] and math.max(page[2 * PAGE] + 0, from + 1)
end

local holdersRead = {} -- by id, so that one page serves all of a call's operations

-- Returns the stored record of the holder that a request names, or else the reply to give.
local function findHolder(lock, request)
  local id = idOf(request)
  if not tokenOf(lock, request) then
    return nil, GONE
  elseif lock.value or holdersRead[id] then
    return lock.value and match(lock.value, '^(.*) ') or holdersRead[id]
  elseif steps <= 1 then
    return nil, AGAIN
  end
  local page, from = pageOfHolders(request)
  for i = 1, #page, 2 do
    holdersRead[idOf(page[i])] = page[i]
  end
  -- It is there, so if the last page lacks it, a step back of the clock has moved it to an earlier one.
  local isElsewhere = from or find(request, ' @[1-9]%d*$')
  return holdersRead[id], isElsewhere and { AGAIN, format(' @%d', from or 0) } or GONE
end


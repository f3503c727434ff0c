-- Any client may act for a ticket. In place of a record it sends "dlock1 <id> <digest>".

-- Returns the record of the ticket's holder as it was before any revocation, and its token.
local function holderOfTicket(lock, ticket)
  local token = tokenOf(lock, ticket)
  local stored = token and (lock.value and match(lock.value, '^(.*) ') or findHolder(idOf(ticket)))
  if stored and match(stored, '^%a %d+ %d+ {"ticket":"(%w+)"', 41) == sub(ticket, 41) then
    return sub(stored, 1, 40) .. string.lower(sub(stored, 41, 41)) .. sub(stored, 42), token
  end
end


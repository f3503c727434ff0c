-- Applies a Change. Returns 1 if it did, and otherwise the record, or "", and the ms that it has left.
--
-- KEYS  the record
-- ARGV  ours; 1 if no record will do too; the new value, or "" to delete; its TTL in ms; 1 if any record will do

local found = redis.call('GET', KEYS[1])
if ARGV[5] ~= '1' and found ~= ARGV[1] and (found or ARGV[2] ~= '1') then
  return { found or '', redis.call('PTTL', KEYS[1]) }
elseif ARGV[3] == '' then
  redis.call('DEL', KEYS[1])
else
  if found and #ARGV[3] <= #found then
    redis.call('PEXPIRE', KEYS[1], ARGV[4]) -- a server that is out of memory allows this, and then the rest
  end
  redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4])
end
return 1

-- The files of this directory make the script, in the order that script.go gives.
--
-- KEYS     the lock; then, unless all renew or revoke, its queue and the token counter
-- ARGV[1]  n letters, one for each operation; a capital if its claim is exclusive
-- ARGV[2…] n records, one for each operation's claim; then the client's clock in µs;
--          then, with a restart grace, that in ms and the run_id of a server known to be past it
--
-- A record is "dlock1 <id> <mode> <limit> <TTL in ms> <JSON for operators>".
-- The id is 32 hex digits, of which the first 16 name the client's channel. The
-- mode is x (exclusive), s (shared) or c (counted). Revoking a holder makes its
-- stored mode a capital, so that no renewal finds the record.
--
-- The operations of a call are concurrent, and each is safe to run twice. The
-- reply to each is a token, an outcome, a list that starts with an outcome, or
-- the text of an error.
--
-- All but the many_ files keep to the rules of package rediscall.

local redis, ARGV, string = redis, ARGV, string
local byte, find, format, match = string.byte, string.find, string.format, string.match
local operations, replies = ARGV[1], {}
local n = #operations

local DONE = 0

local CLOCKS_AGREE = 10000000 -- within this many µs; see tokens.lua

-- These do nothing, unless many_keys.lua, grace.lua or publish.lua is part of the script.
local function turnTo() end
local inRestartGrace, tell = turnTo, turnTo


package redistest

import (
	"crypto/sha256"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Keys returns a script's keys, or the one key of the plain commands that dlock sends.
func (c *Command) Keys() []string {
	switch c.Words[0] {
	case "EVAL", "EVALSHA":
		n, _ := strconv.Atoi(c.Words[2])
		return c.Words[3 : 3+n]
	case "XGROUP":
		return c.Words[2:3]
	case "XREADGROUP":
		return c.Words[len(c.Words)-2:][:1]
	case "HGET", "HMGET", "HKEYS", "XLEN", "XAUTOCLAIM":
		return c.Words[1:2]
	}
	return nil
}

// ByFirstKey routes as Envoy and Codis do: by a hash of its own, over two servers, with no check.
func ByFirstKey(c *Command) error {
	if keys := c.Keys(); len(keys) > 0 {
		c.Server = int(sha256.Sum256([]byte(keys[0]))[0] % 2)
	}
	return nil
}

// ByWeakHash is like ByFirstKey, but keeps together keys that differ only in their last two bytes, as FNV on a ring tends to.
func ByWeakHash(c *Command) error {
	if keys := c.Keys(); len(keys) > 0 {
		c.Server = int(sha256.Sum256([]byte(keys[0][:len(keys[0])-2]))[0] % 2)
	}
	return nil
}

// HangUpOn closes the connection at any of commands.
func HangUpOn(commands ...string) Quirk { return Refuse(ErrHangUp, commands...) }

// Refuse answers any of commands with reply.
func Refuse(reply error, commands ...string) Quirk {
	return func(c *Command) error {
		if slices.Contains(commands, c.Words[0]) {
			return reply
		}
		return nil
	}
}

var (
	luaComment  = regexp.MustCompile(`--.*`)
	anyCall     = regexp.MustCompile(`redis\.p?call`)
	literalCall = regexp.MustCompile(`redis\.p?call\('(TIME'\)|(INFO|PUBLISH)', |[A-Z]+', KEYS\[\d\][,)])`)
	nestedCall  = regexp.MustCompile(`redis\.p?call\([^)]*redis\.p?call`)
)

// ParseScripts refuses a script that Alibaba's proxy would.
func ParseScripts(c *Command) error {
	if c.Words[0] != "EVAL" {
		return nil
	}
	code := luaComment.ReplaceAllString(c.Words[1], "")
	if len(c.Keys()) == 0 || nestedCall.MatchString(code) || len(anyCall.FindAllString(code, -1)) != len(literalCall.FindAllString(code, -1)) {
		return errors.New("ERR bad lua script for redis cluster, all the keys that the script uses should be passed using the KEYS array")
	}
	return nil
}

// RefuseScriptsWith refuses a whole script that has text in it, which no pcall can catch.
func RefuseScriptsWith(text string, reply error) Quirk {
	return func(c *Command) error {
		if c.Words[0] == "EVAL" && strings.Contains(c.Words[1], text) {
			return reply
		}
		return nil
	}
}

// InScripts has body stand in for each command of a script. It is Lua that has
// real, the function that runs one, and args.
func InScripts(body string) Quirk {
	prelude := `local function altered(real) return function(...) local args = {...} ` + body + ` end end
local redis = { call = altered(redis.call), pcall = altered(redis.pcall), error_reply = redis.error_reply }
`
	var hashes sync.Map // of the altered scripts, by those of the originals
	return func(c *Command) error {
		switch c.Words[0] {
		case "EVAL":
			hashes.Store(redis.NewScript(c.Words[1]).Hash(), redis.NewScript(prelude+c.Words[1]).Hash())
			c.Words[1] = prelude + c.Words[1]
		case "EVALSHA":
			if hash, known := hashes.Load(c.Words[1]); known {
				c.Words[1] = hash.(string)
			}
		}
		return nil
	}
}

// NumericScores gives scripts their scores as numbers, as Dragonfly does.
var NumericScores = InScripts(`
local reply = real(...)
if args[1] == 'ZSCORE' then return reply and tonumber(reply) end
for _, word in ipairs(args) do
  if word == 'WITHSCORES' then for i = 2, #reply, 2 do reply[i] = tonumber(reply[i]) end end
end
return reply`)

// Without returns the settings of a server that lacks commands, in scripts too.
func Without(commands ...string) (settings []string) {
	for _, command := range commands {
		settings = append(settings, "--rename-command", command, "")
	}
	return settings
}

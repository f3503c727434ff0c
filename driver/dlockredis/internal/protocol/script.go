package protocol

import (
	"embed"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// Script is the source of the one script that performs every operation.
var Script = joinLua("call", "shortcut", "claim", "holders", "queue", "operator", "operations")

var scriptHash = redis.NewScript(Script).Hash()

func joinLua(names ...string) (source string) {
	for _, name := range names {
		text, _ := luaFiles.ReadFile("lua/" + name + ".lua") // no test passes without one
		source += string(text)
	}
	return source
}

// A Verb is the script's letter for an operation.
type Verb byte

// The verbs.
const (
	Acquire   Verb = 'a' // grant the claim, or queue it
	Try       Verb = 't' // grant it, or refuse it
	Poll      Verb = 'p' // renew a waiter, and say whether it has been granted
	Renew     Verb = 'n'
	Release   Verb = 'r'
	Tombstone Verb = 'b' // release, and turn away a late Acquire or Try
	Fence     Verb = 'f' // give a holder the token that follows its record
	Inspect   Verb = 'i'
	Revoke    Verb = 'v'
)

// Removes reports whether the operation takes a claim away.
func (v Verb) Removes() bool { return v == Release || v == Tombstone }

// NeedsAcks reports whether a failover must not undo the operation.
func (v Verb) NeedsAcks() bool { return !v.Removes() && v != Inspect }

// NeedsQueue is false if the operation can run on the lock's own key, and so
// while its Cluster slot moves.
func (v Verb) NeedsQueue() bool { return v != Renew && v != Revoke }

// A Request is one operation on one claim.
type Request struct {
	Verb   Verb
	Keys   *Keys
	Record Record
}

// letter returns the verb as the script takes it: a capital for an exclusive claim.
func (r *Request) letter() byte {
	if r.Record.isExclusive() {
		return byte(unicode.ToUpper(rune(r.Verb)))
	}
	return byte(r.Verb)
}

// A Call says how to run the script.
type Call struct {
	WithSource   bool // the server does not have it cached
	OnCluster    bool // and so all the requests are of one slot
	RestartGrace time.Duration
}

// Args returns the command that performs n requests, as lua/call.lua describes
// it. It passes pointers, which unlike strings fit an interface without a copy.
func (c Call) Args(n int, request func(i int) *Request) []any {
	args := append(make([]any, 0, 3*n+6), "evalsha", &scriptHash, 0)
	if c.WithSource {
		args[0], args[1] = "eval", &Script
	}
	letters, needsQueues := make([]byte, n), false
	for i := range n {
		r := request(i)
		letters[i], needsQueues = r.letter(), needsQueues || r.Verb.NeedsQueue()
		args = append(args, &r.Keys.Lock)
	}
	if needsQueues {
		for i := range n {
			args = append(args, &request(i).Keys.Queue)
		}
		if c.OnCluster {
			args = append(args, SlotCounterKey(request(0).Keys.Slot))
		} else {
			args = append(args, CounterKey)
		}
	}
	args[2] = len(args) - 3
	args = append(args, letters)
	for i := range n {
		args = append(args, (*string)(&request(i).Record))
	}
	if c.RestartGrace > 0 {
		args = append(args, ceilMillis(c.RestartGrace))
	}
	return args
}

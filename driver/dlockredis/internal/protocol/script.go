package protocol

import (
	"embed"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/rediscall"
)

//go:embed lua/*.lua
var luaFiles embed.FS

func lua(name string) string {
	text, _ := luaFiles.ReadFile("lua/" + name + ".lua") // no test passes without one
	return string(text)
}

// A Dialect is how a server takes the script.
type Dialect struct {
	SlotCounter  bool // all the keys of a call must be in one slot
	NoPublish    bool // it refuses a script that has PUBLISH in it
	RestartGrace time.Duration
}

// A Script is one form of the script that performs every operation.
type Script struct{ Source, Hash string }

type scriptForm struct{ manyLocks, byID, publish, grace bool }

var scripts sync.Map // of *Script, by scriptForm

// Script returns the form for calls on one lock or on many, with verbs that act by id or without. It has
// nothing that it will not use: defining a function takes time, and some proxies refuse a script for its text.
func (d Dialect) Script(manyLocks, byID bool) *Script {
	form := scriptForm{manyLocks, byID, !d.NoPublish, d.RestartGrace > 0}
	script, built := scripts.Load(form)
	if !built {
		source := form.source()
		script, _ = scripts.LoadOrStore(form, &Script{source, redis.NewScript(source).Hash()})
	}
	return script.(*Script)
}

func (f scriptForm) source() string {
	only := func(wanted bool, name string) string {
		if wanted {
			return lua(name)
		}
		return ""
	}
	return lua("call") + only(f.manyLocks, "many_keys") + only(f.grace, "grace") + only(!f.manyLocks, "shortcut") +
		rediscall.Clock + lua("tokens") + only(f.manyLocks, "many_shortcut") +
		lua("claim") + only(f.publish, "publish") + lua("holders") + lua("queue") + lua("operations") +
		only(f.byID, "pages") + only(f.byID, "operator") + only(f.byID, "ticket") + lua("perform")
}

// Counter returns the key of the token counter that goes with keys.
func (d Dialect) Counter(keys *Keys) string {
	if d.SlotCounter {
		return SlotCounterKey(keys.Slot)
	}
	return CounterKey
}

// ClocksAgree is CLOCKS_AGREE in lua/call.lua.
const ClocksAgree = 10 * time.Second

// Hints are what a client knows, and a server whose clock is wrong does not.
type Hints struct {
	Now       int64  // in Unix microseconds
	PastGrace string // the run_id of a server whose restart grace is over
}

// Args returns the command that performs n requests, as lua/call.lua and
// lua/many_keys.lua describe it. Keys are plain strings, for hooks that rewrite them.
func (d Dialect) Args(n int, request func(i int) *Request, hints Hints, withSource bool) []any {
	first := request(0).Keys
	letters, locks, needsQueues, byID := make([]byte, n), 1, false, false
	for i := range n {
		r := request(i)
		letters[i], needsQueues, byID = r.letter(), needsQueues || r.Verb.NeedsQueue(), byID || r.Verb.actsByID()
		if r.Keys.Lock != first.Lock {
			locks = n
		}
	}

	script := d.Script(locks > 1, byID)
	args := append(make([]any, 0, 2*locks+n+8), "evalsha", script.Hash, 0)
	if withSource {
		args[0], args[1] = "eval", script.Source
	}
	for i := range locks {
		args = append(args, request(i).Keys.Lock)
	}
	if needsQueues {
		for i := range locks {
			args = append(args, request(i).Keys.Queue)
		}
		args = append(args, d.Counter(first))
	}
	args[2] = len(args) - 3
	args = append(args, string(letters))
	for i := range n {
		args = append(args, (*string)(&request(i).Record)) // unlike a string, a pointer fits an interface without a copy
	}
	if needsQueues {
		args = append(args, hints.Now)
	}
	if needsQueues && d.RestartGrace > 0 {
		args = append(args, ceilMillis(d.RestartGrace), hints.PastGrace)
	}
	return args
}

package driverkit

import (
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

func TestRemovalMatchesWhatTheStoreMayHold(t *testing.T) {
	for name, c := range map[string]struct {
		history                 func(*Lifecycle)
		needed, tombstone, lost bool // lost if the removal finds nothing
	}{
		"nothing was sent":     {history: func(*Lifecycle) {}},
		"refused":              {history: func(l *Lifecycle) { l.Created(Absent, false) }},
		"never ran":            {history: func(l *Lifecycle) { l.CreateFailed(NeverRan) }},
		"failed part of a way": {history: func(l *Lifecycle) { l.CreateFailed(MayHaveRun) }, needed: true},
		"unanswered":           {history: func(l *Lifecycle) { l.CreateFailed(MayYetRun) }, needed: true, tombstone: true},
		"unanswered, refused":  {history: func(l *Lifecycle) { l.CreateFailed(MayYetRun); l.Created(Absent, false) }, needed: true, tombstone: true},
		"queued":               {history: func(l *Lifecycle) { l.Created(Queued, false) }, needed: true},
		"queued, granted":      {history: func(l *Lifecycle) { l.Created(Queued, false); l.Granted() }, needed: true, lost: true},
		"granted when resent":  {history: func(l *Lifecycle) { l.Created(Held, true) }, needed: true, tombstone: true, lost: true},
		"granted too late":     {history: func(l *Lifecycle) { l.Created(Queued, false); l.Abandon(); l.Granted() }, needed: true},
		"removal never ran":    {history: func(l *Lifecycle) { failToRemove(l, NeverRan) }, needed: true, lost: true},
		"removal unanswered":   {history: func(l *Lifecycle) { failToRemove(l, MayYetRun); l.Granted() }, needed: true},
	} {
		t.Run(name, func(t *testing.T) {
			var l Lifecycle
			c.history(&l)
			removal, needed := l.BeginRemoval()
			testenv.Equal(t, "needed", needed, c.needed)
			testenv.Equal(t, "tombstone", removal.Tombstone, c.tombstone)
			testenv.Equal(t, "lost", l.Removed(removal, false), c.lost)
			_, needed = l.BeginRemoval()
			testenv.Equal(t, "needed again", needed, false)
		})
	}
}

func failToRemove(l *Lifecycle, fate Fate) {
	l.Created(Held, false)
	removal, _ := l.BeginRemoval()
	l.RemovalFailed(removal, fate)
}

type unsent bool

func (u unsent) Withdraw() bool { return bool(u) }

func TestReleaseWaitsOnlyForACreateThatIsOut(t *testing.T) {
	var l Lifecycle
	l.Creating(unsent(true))
	testenv.Equal(t, "postponed behind a withdrawn create", l.Postpone(func(error) {}), false)

	l.Creating(unsent(false))
	testenv.Equal(t, "postponed behind a sent create", l.Postpone(func(error) {}), true)
	testenv.Equal(t, "releases to start again", len(l.Created(Held, false)), 1)
	testenv.Equal(t, "postponed once it is answered", l.Postpone(func(error) {}), false)
}

package history

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

func writer(token int64, from, until Time) Lease {
	return Lease{Key: "k", Token: token, Asked: 1, Granted: from, Until: until}
}

func reader(token int64, from, until Time) Lease {
	l := writer(token, from, until)
	l.Shared = true
	return l
}

func permit(from, until Time) Lease {
	l := writer(1, from, until)
	l.Limit = 2
	return l
}

func broken(h *History, p Promises) string {
	var properties []Property
	for _, v := range h.Check(p) {
		properties = append(properties, v.Property)
	}
	slices.Sort(properties)
	return fmt.Sprint(slices.Compact(properties))
}

func historyOf(leases ...Lease) *History {
	h := New()
	for i, l := range leases {
		l.ID = uint64(i)
		h.Add(Event{Lease: &l})
	}
	return h
}

func TestLeasesAreHeldToExclusionAndRisingTokens(t *testing.T) {
	for name, c := range map[string]struct {
		leases []Lease
		want   string
	}{
		"writers in turn":                  {[]Lease{writer(1, 10, 20), writer(2, 20, 30)}, "[]"},
		"writers at once":                  {[]Lease{writer(1, 10, 21), writer(2, 20, 30)}, "[exclusion]"},
		"a long lease over later ones":     {[]Lease{reader(1, 10, 90), reader(2, 20, 30), writer(3, 40, 50)}, "[exclusion]"},
		"readers at once, in any order":    {[]Lease{reader(2, 10, 30), reader(1, 20, 40), writer(3, 40, 50)}, "[]"},
		"a reader inside a writer":         {[]Lease{writer(1, 10, 30), reader(2, 20, 25)}, "[exclusion]"},
		"permits up to the limit":          {[]Lease{permit(10, 30), permit(11, 40), permit(30, 50)}, "[]"},
		"one permit too many":              {[]Lease{permit(10, 31), permit(11, 40), permit(30, 50)}, "[exclusion]"},
		"a token that repeats":             {[]Lease{writer(5, 10, 20), writer(5, 20, 30)}, "[rising tokens]"},
		"a writer below an earlier reader": {[]Lease{reader(5, 10, 20), reader(3, 11, 20), writer(4, 20, 30)}, "[rising tokens]"},
		"a grant that came too late":       {[]Lease{writer(2, 10, 30), writer(1, 20, 15)}, "[]"},
	} {
		testenv.Equal(t, name, broken(historyOf(c.leases...), Promises{Exclusion: true}), c.want)
	}
}

func TestWithoutExclusionTokensStillRiseInRealTime(t *testing.T) {
	late := writer(1, 20, 30)
	testenv.Equal(t, "asked for at once", broken(historyOf(writer(2, 10, 25), late), Promises{}), "[]")
	late.Asked = 11
	testenv.Equal(t, "asked for afterwards", broken(historyOf(writer(2, 10, 25), late), Promises{}), "[rising tokens]")
}

func TestCounterIsHeldToEveryIncrement(t *testing.T) {
	check := func(counter int64, written map[uint64]int64, increments ...Increment) string {
		h := New()
		h.Counter, h.Written, h.Ended = counter, written, 100
		for i, inc := range increments {
			inc.ID = uint64(i)
			h.Add(Event{Increment: &inc})
		}
		return broken(h, Promises{})
	}
	first, second, unknown := Increment{Called: 1, Returned: 2, Committed: true}, Increment{Called: 3, Returned: 4, Committed: true}, Increment{Called: 1}
	testenv.Equal(t, "in order", check(2, map[uint64]int64{0: 1, 1: 2}, first, second), "[]")
	testenv.Equal(t, "a killed worker's, made late or never", check(2, map[uint64]int64{0: 2, 1: 1}, unknown, second, unknown), "[]")
	testenv.Equal(t, "against real time", check(2, map[uint64]int64{0: 2, 1: 1}, first, second), "[linearizable counter]")
	testenv.Equal(t, "overwritten", check(1, map[uint64]int64{0: 1, 1: 1}, first, second), "[linearizable counter no lost update]")
	testenv.Equal(t, "confirmed and missing", check(1, map[uint64]int64{0: 1}, first, second), "[no lost update]")
}

func TestProgressMustResumeOnEveryKeyAndNothingBeLeft(t *testing.T) {
	h := historyOf(writer(1, 5, 6), writer(2, 12, 11), writer(3, 20, 21))
	h.Episodes, h.Ended = []Episode{{Healed: 10}}, 100
	testenv.Equal(t, "in time", broken(h, Promises{Keys: []string{"k"}, Recovery: 10}), "[]")
	testenv.Equal(t, "late, but for a useless grant", broken(h, Promises{Keys: []string{"k"}, Recovery: 9}), "[progress]")
	testenv.Equal(t, "never", broken(h, Promises{Keys: []string{"k", "other"}, Recovery: 10}), "[progress]")
	h.Leftovers = []string{"lock:k"}
	h.Add(Event{Anomaly: "an error that cannot be"})
	testenv.Equal(t, "afterwards", broken(h, Promises{}), "[no anomaly no leftovers]")
}

func TestLinkedKeyMayBeLateOnlyWhileAnotherMoves(t *testing.T) {
	check := func(linked []string, granted Time, grantsOfOther ...Time) string {
		leases := []Lease{writer(1, granted, granted+1)}
		for _, at := range grantsOfOther {
			leases = append(leases, Lease{Key: "other", Token: int64(at), Granted: at, Until: at + 1})
		}
		h := historyOf(leases...)
		h.Episodes, h.Ended = []Episode{{Healed: 10}}, 100
		return broken(h, Promises{Keys: []string{"k"}, Recovery: 10, Linked: linked})
	}
	both := []string{"k", "other"}
	testenv.Equal(t, "the other moves", check(both, 30, 20), "[]")
	testenv.Equal(t, "the other is not linked", check(nil, 30, 20), "[progress]")
	testenv.Equal(t, "the other stops", check(both, 30, 15), "[progress]")
	testenv.Equal(t, "too late all the same", check(both, 31, 20, 30), "[progress]")
}

func TestEpisodeExcusesOnlyWhatItsEffectAllows(t *testing.T) {
	lost := writer(1, 10, 20)
	lost.Lost = true
	for effect, want := range map[Effect]string{
		Harmless:     "[exclusion idempotent work once leases last no doubled run]",
		Outage:       "[exclusion idempotent work once no doubled run]",
		LosesRecords: "[exclusion]",
		EndsLeases:   "[]",
	} {
		h := historyOf(lost, writer(2, 15, 30))
		for i, c := range []Call{{Key: "work", Began: 1}, {Key: "work", Began: 60}, {Key: "job", Scheduled: true, Began: 1}, {Key: "job", Scheduled: true, Began: 60}} {
			c.ID, c.Ended, c.Ran = uint64(i), c.Began+1, true
			h.Add(Event{Call: &c})
		}
		h.Episodes = []Episode{{Began: 5, Healed: 50, Effect: effect}}
		testenv.Equal(t, fmt.Sprint("under effect ", effect), broken(h, Promises{Exclusion: true}), want)
	}
}

func TestGuardsMayFailButNotInSilence(t *testing.T) {
	for name, c := range map[string]struct {
		first, second Call
		logged        bool
		want          string
	}{
		"work whose loss was returned": {Call{Ran: true, Ended: 2, Failed: true}, Call{Ran: true, Ended: 4}, false, "[]"},
		"work whose loss was logged":   {Call{Ran: true, Ended: 2}, Call{Ran: true, Ended: 4}, true, "[]"},
		"work whose worker died":       {Call{Ran: true}, Call{Ran: true, Ended: 4}, false, "[]"},
		"a run that all left":          {Call{Scheduled: true, Ended: 2}, Call{Scheduled: true, Ended: 4}, false, "[no run lost in silence]"},
		"a run that one reported":      {Call{Scheduled: true, Ended: 2}, Call{Scheduled: true, Ended: 4, Failed: true}, false, "[]"},
	} {
		h := New()
		h.Calls[1], h.Calls[2], h.Warnings[""] = &c.first, &c.second, c.logged
		testenv.Equal(t, name, broken(h, Promises{}), c.want)
	}
}

package history

import (
	"cmp"
	"slices"
	"time"
)

// A recovery is how long a key went without a grant after an episode had healed.
type recovery struct {
	key     string
	after   Episode
	took    time.Duration
	stalled time.Duration // the longest part of that with no grant of a linked key either
}

func (h *History) stalls(byKey map[string][]*Lease, p Promises) (found []Violation) {
	for _, r := range h.recoveries(byKey, p) {
		if r.stalled > p.Recovery || r.took > p.Recovery*time.Duration(max(len(p.Linked), 1)) {
			found = append(found, violation(Progress, "%s was not granted for %v after %q healed at %v", r.key, r.took, r.after.Faults, r.after.Healed))
		}
	}
	return found
}

func (h *History) recoveries(byKey map[string][]*Lease, p Promises) (all []recovery) {
	var linked []*Lease
	for _, key := range p.Linked {
		linked = append(linked, byKey[key]...)
	}
	slices.SortFunc(linked, byGrant)
	for _, key := range p.Keys {
		leases := byKey[key]
		if slices.Contains(p.Linked, key) {
			leases = linked
		}
		for _, e := range h.Episodes {
			took, stalled := h.untilGrant(key, leases, e.Healed)
			all = append(all, recovery{key, e, took, stalled})
		}
	}
	return all
}

// untilGrant returns the time from then to key's next grant that is of use, or to the
// end of the run, and the longest part of that in which none of leases had one.
func (h *History) untilGrant(key string, leases []*Lease, then Time) (took, stalled time.Duration) {
	next, _ := slices.BinarySearchFunc(leases, then, func(l *Lease, t Time) int { return cmp.Compare(l.Granted, t) })
	last := then
	for _, l := range leases[next:] {
		if !l.wasValid() {
			continue
		}
		stalled, last = max(stalled, time.Duration(l.Granted-last)), l.Granted
		if l.Key == key {
			return time.Duration(last - then), stalled
		}
	}
	return time.Duration(h.Ended - then), time.Duration(h.Ended - then)
}

package history

import (
	"cmp"
	"slices"
	"time"
)

// A recovery is how long a key went without progress after an episode had healed.
type recovery struct {
	key   string
	after Episode
	took  time.Duration
}

func (h *History) stalls(byKey map[string][]*Lease, p Promises) (found []Violation) {
	for _, r := range h.recoveries(byKey, p) {
		if r.took > p.Recovery {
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
			all = append(all, recovery{key, e, h.longestGap(leases, e.Healed, key)})
		}
	}
	return all
}

// longestGap is the longest time in which none of leases that is of use was granted,
// between from and the next grant of key. If key has none, the rest of the run is one gap.
func (h *History) longestGap(leases []*Lease, from Time, key string) (longest time.Duration) {
	next, _ := slices.BinarySearchFunc(leases, from, func(l *Lease, t Time) int { return cmp.Compare(l.Granted, t) })
	last := from
	for _, l := range leases[next:] {
		if !l.wasValid() {
			continue
		}
		longest, last = max(longest, time.Duration(l.Granted-last)), l.Granted
		if l.Key == key {
			return longest
		}
	}
	return time.Duration(h.Ended - from)
}

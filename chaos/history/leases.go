package history

import (
	"cmp"
	"slices"
	"time"
)

// overlaps leaves out those that begin where excludes is false.
func overlaps(key string, leases []*Lease, excludes func(*Lease) bool) (found []Violation) {
	var valid []*Lease
	for _, l := range leases {
		if !l.wasValid() {
			continue
		}
		valid = slices.DeleteFunc(valid, func(earlier *Lease) bool { return earlier.Until <= l.Granted })
		switch i := slices.IndexFunc(valid, func(other *Lease) bool { return l.isExclusive() || other.isExclusive() }); {
		case !excludes(l):
		case i >= 0:
			found = append(found, violation(Exclusion, "on %s, %v overlaps %v", key, l, valid[i]))
		case l.Limit > 0 && len(valid) >= l.Limit:
			found = append(found, violation(Exclusion, "on %s, %v is beside %d other permits: %v", key, l, len(valid), valid))
		}
		valid = append(valid, l)
	}
	return found
}

// fallingTokens wants a lease's token to exceed that of each earlier one that it
// excludes. One is earlier if it was granted before the other was asked for, or,
// where valid leases cannot overlap, before the other became valid. Where they can, a
// hand-off passes on a claim that may be stale, and its tokens are for the fence to refuse.
func fallingTokens(key string, leases []*Lease, excludes func(*Lease) bool) (found []Violation) {
	startOf := func(l *Lease) Time {
		switch {
		case excludes(l) && l.wasValid():
			return l.Granted
		case !excludes(l) && l.Local:
			return 0
		default:
			return l.Asked
		}
	}
	// The highest so far, of all leases and of exclusive ones.
	type highest struct{ any, exclusive *Lease }
	note := func(h highest, l *Lease) highest {
		if h.any == nil || l.Token > h.any.Token {
			h.any = l
		}
		if l.isExclusive() && (h.exclusive == nil || l.Token > h.exclusive.Token) {
			h.exclusive = l
		}
		return h
	}
	before := make([]highest, len(leases)+1)
	for i, l := range leases {
		before[i+1] = note(before[i], l)
	}
	for _, l := range leases {
		earlier, _ := slices.BinarySearchFunc(leases, startOf(l), func(other *Lease, t Time) int { return cmp.Compare(other.Granted, t) })
		rival := before[earlier].exclusive
		if l.isExclusive() {
			rival = before[earlier].any
		}
		if rival != nil && rival.Token >= l.Token {
			found = append(found, violation(RisingTokens, "on %s, %v came after %v", key, l, rival))
		}
	}
	return found
}

// needlessLosses finds leases that were lost though nothing had harmed their worker for as long as it takes to recover.
func (h *History) needlessLosses(recovery time.Duration) (found []Violation) {
	for _, l := range h.Leases {
		explains := func(e Episode) bool {
			return (e.Effect > Harmless || slices.Contains(e.Victims, l.Worker)) && e.Began <= l.Until && l.Until <= e.Healed.Add(recovery)
		}
		if l.Lost && !slices.ContainsFunc(h.Episodes, explains) {
			found = append(found, violation(LeasesLast, "on %s, %v was lost, and no fault explains that", l.Key, l))
		}
	}
	return found
}

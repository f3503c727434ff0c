package history

import (
	"fmt"
	"slices"
	"time"
)

// A Property is one of the things that a run checks.
type Property string

// The properties.
const (
	Exclusion    Property = "exclusion"
	RisingTokens Property = "rising tokens"
	Linearizable Property = "linearizable counter"
	NoLostUpdate Property = "no lost update"
	Progress     Property = "progress"
	LeasesLast   Property = "leases last"
	WorkOnce     Property = "idempotent work once"
	NoDoubledRun Property = "no doubled run"
	NoLostRun    Property = "no run lost in silence"
	NoLeftovers  Property = "no leftovers"
	NoAnomaly    Property = "no anomaly"
)

// A Violation is evidence against a property.
type Violation struct {
	Property Property
	Detail   string
}

func violation(p Property, format string, args ...any) Violation {
	return Violation{p, fmt.Sprintf(format, args...)}
}

// Promises are what a history is held to, beyond what every store promises.
type Promises struct {
	Exclusion bool
	TTL       time.Duration

	// Each of Keys is granted within Recovery of an episode's healing.
	Keys     []string
	Recovery time.Duration

	// Linked keys are held while their holders wait for one another, so one may take
	// a Recovery for each of them, as long as every Recovery sees a grant of another.
	Linked []string
}

// Check returns everything in h that breaks a promise.
func (h *History) Check(p Promises) (found []Violation) {
	byKey := h.byKey()
	excludes := func(l *Lease) bool { return p.Exclusion && !h.during(EndsLeases, l.Granted.Add(-p.TTL), l.Granted) }
	for key, leases := range byKey {
		found = slices.Concat(found, overlaps(key, leases, excludes), fallingTokens(key, leases, excludes))
	}
	found = slices.Concat(found, h.checkCounter(), h.stalls(byKey, p), h.needlessLosses(p.Recovery), h.checkCalls(p.TTL))
	for _, leftover := range h.Leftovers {
		found = append(found, Violation{NoLeftovers, leftover})
	}
	for _, anomaly := range h.Anomalies {
		found = append(found, Violation{NoAnomaly, anomaly})
	}
	return found
}

// byKey gives each key's leases in the order in which they were granted.
func (h *History) byKey() map[string][]*Lease {
	byKey := make(map[string][]*Lease)
	for _, l := range h.Leases {
		byKey[l.Key] = append(byKey[l.Key], l)
	}
	for _, leases := range byKey {
		slices.SortFunc(leases, byGrant)
	}
	return byKey
}

func byGrant(a, b *Lease) int { return int(a.Granted - b.Granted) }

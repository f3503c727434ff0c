package history

import "time"

// Totals sum up one history or several.
type Totals struct {
	Grants, Lost, Faults int
	Increments, Fenced   int
	GuardedRuns          int
	SlowestRecovery      time.Duration
}

// Totals counts h. Its recovery is that of the slowest of p's keys.
func (h *History) Totals(p Promises) Totals {
	t := Totals{Grants: len(h.Leases), Increments: len(h.Written)}
	for _, l := range h.Leases {
		if l.Lost {
			t.Lost++
		}
	}
	for _, inc := range h.Increments {
		if inc.Stale {
			t.Fenced++
		}
	}
	for _, c := range h.Calls {
		if c.Ran {
			t.GuardedRuns++
		}
	}
	for _, e := range h.Episodes {
		t.Faults += len(e.Faults)
	}
	for _, r := range h.recoveries(h.byKey(), p) {
		t.SlowestRecovery = max(t.SlowestRecovery, r.took)
	}
	return t
}

// Plus returns the totals of both.
func (t Totals) Plus(o Totals) Totals {
	return Totals{
		t.Grants + o.Grants, t.Lost + o.Lost, t.Faults + o.Faults, t.Increments + o.Increments, t.Fenced + o.Fenced,
		t.GuardedRuns + o.GuardedRuns, max(t.SlowestRecovery, o.SlowestRecovery),
	}
}

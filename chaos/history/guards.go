package history

import (
	"slices"
	"time"
)

func (h *History) checkCalls(ttl time.Duration) (found []Violation) {
	byKey := make(map[string][]*Call)
	for _, c := range h.Calls {
		byKey[c.Key] = append(byKey[c.Key], c)
	}
	for key, calls := range byKey {
		slices.SortFunc(calls, func(a, b *Call) int { return int(a.Began - b.Began) })
		if !calls[0].Scheduled {
			silent := slices.DeleteFunc(calls, func(c *Call) bool { return c.Failed || h.Warnings[key] || h.wasCutShort(c, ttl) })
			found = append(found, h.repeats(WorkOnce, silent)...)
			continue
		}
		if !slices.ContainsFunc(calls, func(c *Call) bool { return c.Ran || c.Failed || c.Ended == 0 }) {
			found = append(found, violation(NoLostRun, "%d instances came for %s at %v, and none ran it or said why not", len(calls), key, calls[0].Began))
		}
		found = append(found, h.repeats(NoDoubledRun, slices.DeleteFunc(calls, func(c *Call) bool { return !c.Ran }))...)
	}
	return found
}

// wasCutShort reports whether c's worker died before it can be sure to have stored a result, or to have logged that it could not.
func (h *History) wasCutShort(c *Call, ttl time.Duration) bool {
	return c.Ended == 0 || slices.ContainsFunc(h.Kills, func(k Kill) bool { return k.Worker == c.Worker && c.Began < k.At && k.At < c.Ended.Add(3*ttl) })
}

// repeats wants the store to have lost its records between any two of runs.
func (h *History) repeats(p Property, runs []*Call) (found []Violation) {
	for i := 1; i < len(runs); i++ {
		if a, b := runs[i-1], runs[i]; !h.during(LosesRecords, a.Began, max(a.Ended, b.Began, b.Ended)) {
			found = append(found, violation(p, "%s ran on worker %d at %v, and on worker %d at %v", a.Key, a.Worker, a.Began, b.Worker, b.Began))
		}
	}
	return found
}

package scale

import (
	"fmt"
	"time"
)

// markName is that of the annotation or the tag.
const markName = "dlockops/raised"

// A raise is what we have added to a target. It is kept there as its mark, so that any copy can lower it.
type raise struct {
	owners, to int

	// lowSince is when the need fell below to, in Unix seconds, or 0. peak is the highest that it has been since.
	lowSince int64
	peak     int
}

const markForm = "from=%d to=%d low-since=%d peak=%d"

// raiseOf takes a capacity that is not the one that we set for the owner's own.
func raiseOf(state State) (r raise) {
	if _, err := fmt.Sscanf(state.mark, markForm, &r.owners, &r.to, &r.lowSince, &r.peak); err != nil || r.to != state.Capacity {
		return raise{owners: state.Capacity, to: state.Capacity}
	}
	return r
}

func (r raise) mark() string {
	if r.to <= r.owners {
		return ""
	}
	return fmt.Sprintf(markForm, r.owners, r.to, r.lowSince, r.peak)
}

// next returns the raise after plan. It lowers that once the need has been low for the cool-down, to the most that it was meanwhile.
func (r raise) next(plan *Plan, coolDown time.Duration) raise {
	needed := plan.neededCapacity()
	plan.LowersAt = time.Time{}
	if needed >= r.to || r.to <= r.owners || plan.Present == nil {
		return raise{owners: r.owners, to: plan.Desired}
	}
	if r.lowSince == 0 {
		r.lowSince = plan.at.Unix()
	}
	r.peak = max(r.peak, needed)
	if due := time.Unix(r.lowSince, 0).Add(coolDown); plan.at.Before(due) {
		plan.LowersAt = due.UTC()
		return r
	}
	plan.Desired = min(max(r.owners, r.peak), r.to)
	return raise{owners: r.owners, to: plan.Desired}
}

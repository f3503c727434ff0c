package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-dlock/dlock/ops/internal/forecast"
)

// A Policy turns a forecast into replicas.
type Policy struct {
	Threshold  float64 // of demand, for each replica
	Lead       time.Duration
	Max        int
	Units      int           // that one replica counts for; 0 leaves that to the target
	LowerAfter time.Duration // 0 for never
}

// maxStaleness allows for a late Prometheus, but not for a series that has ended.
const maxStaleness = 6 * time.Hour

// Horizon returns how many hours after history reach through the lead time.
func (p Policy) Horizon(history forecast.History, now time.Time) (int, error) {
	if end := history.End(); now.Sub(end) > maxStaleness {
		return 0, fmt.Errorf("the history ends at %s, over %.0f hours ago; is the metric still collected?", end.Format(time.RFC3339), maxStaleness.Hours())
	}
	return int(now.Add(p.Lead).Sub(history.End())/time.Hour) + 1, nil
}

// A Plan is what one round found, and did.
type Plan struct {
	Target    string    `json:"target"`
	Model     string    `json:"model"`
	Peak      float64   `json:"peak"` // of the band
	PeakAt    time.Time `json:"peak_at"`
	Threshold float64   `json:"threshold"`
	Present   *float64  `json:"present_demand,omitempty"`    // nil if the query has no value now
	Needed    int       `json:"needed"`                      // replicas
	Units     int       `json:"units_per_replica,omitempty"` // if Current and Desired count units
	LimitedBy string    `json:"limited_by,omitempty"`
	Setting   string    `json:"setting"`
	Current   int       `json:"current"`
	Desired   int       `json:"desired"`            // below Current only under LowerAfter
	LowersAt  time.Time `json:"lowers_at,omitzero"` // if the need stays as low
	Applied   bool      `json:"applied"`
	Notes     []string  `json:"notes,omitempty"`

	at time.Time
}

// Demand begins a plan from a forecast that reaches as far as Horizon said, and from the demand now, which may be NaN.
func (p Policy) Demand(result *forecast.Result, present float64, now time.Time) Plan {
	hours := result.Forecast
	for len(hours) > 1 && !hours[1].Time.After(now) {
		hours = hours[1:]
	}
	peak := forecast.Peak(hours)
	plan := Plan{Model: result.Chosen, Peak: peak.Upper, PeakAt: peak.Time, Threshold: p.Threshold, Notes: result.Notes, at: now}
	demand := peak.Upper
	if !math.IsNaN(present) {
		plan.Present, demand = &present, max(demand, present)
	}
	const roundingError = 1e-9 // 2.1/0.7 is three replicas
	plan.Needed = int(min(max(0, math.Ceil(demand/p.Threshold-roundingError)), math.MaxInt32))
	return plan
}

// Settle completes a plan from the target's state, and changes that if apply is set.
func (p Policy) Settle(ctx context.Context, target Target, plan Plan, apply bool) (Plan, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		state, err := target.Read(ctx, p.LowerAfter > 0)
		if err != nil {
			return plan, fmt.Errorf("reading %s: %w", target, err)
		}
		plan.Target = target.String()
		mark, err := p.decide(&plan, state)
		if err != nil || !apply || (plan.Desired == plan.Current && mark == state.mark) {
			return plan, err
		}
		err = target.Set(ctx, state, plan.Desired, mark)
		if err == nil {
			plan.Applied = plan.Desired != plan.Current
			return plan, nil
		} else if !errors.Is(err, errChanged) || attempt == attempts {
			return plan, fmt.Errorf("changing %s from %d to %d: %w", target, plan.Current, plan.Desired, err)
		}
	}
}

// decide returns the mark to leave on the target.
func (p Policy) decide(plan *Plan, state State) (mark string, _ error) {
	plan.Setting, plan.Current, plan.LimitedBy, plan.Units = state.Setting, state.Capacity, "", cmp.Or(p.Units, state.Units)
	switch {
	case plan.Units == unknownUnits:
		return "", fmt.Errorf("%s counts vCPUs or memory; say with --replica-units how many one replica has", plan.Target)
	case p.Units > 0 && state.Units == 0:
		return "", fmt.Errorf("%s counts replicas, so --replica-units does not apply", plan.Target)
	}
	needed, most := plan.neededCapacity(), p.Max*max(1, plan.Units)
	plan.Desired = max(state.Capacity, min(needed, most, state.Ceiling))
	if plan.Desired < needed && most <= state.Ceiling {
		plan.LimitedBy = "--max"
	} else if plan.Desired < needed {
		plan.LimitedBy = "its own maximum"
	}
	if !state.marked {
		return "", nil
	}
	return raiseOf(state).next(plan, p.LowerAfter).mark(), nil
}

func (p Plan) neededCapacity() int { return p.Needed * max(1, p.Units) }

// Text returns the plan for a person.
func (p Plan) Text() string {
	present := "demand is not known now"
	if p.Present != nil {
		present = fmt.Sprintf("demand is %.5g now", *p.Present)
	}
	lines := []string{fmt.Sprintf("%s: %s, the band peaks at %.5g at %s (%s), and at %g a replica that needs %d.",
		p.Target, present, p.Peak, p.PeakAt.Format("Mon 15:04 MST"), p.Model, p.Threshold, p.Needed)}
	if p.Units > 0 {
		lines = append(lines, fmt.Sprintf("The group counts units. At %d a replica (--replica-units), that is %d.", p.Units, p.neededCapacity()))
	}
	if p.LimitedBy != "" {
		lines = append(lines, fmt.Sprintf("It stays %d short, because of %s.", p.neededCapacity()-p.Desired, p.LimitedBy))
	}
	did, would := "Raised", "raise"
	if p.Desired < p.Current {
		did, would = "Lowered", "lower"
	}
	switch {
	case p.Applied:
		lines = append(lines, fmt.Sprintf("%s %s from %d to %d.", did, p.Setting, p.Current, p.Desired))
	case p.Desired != p.Current:
		lines = append(lines, fmt.Sprintf("Would %s %s from %d to %d; give --apply to do so.", would, p.Setting, p.Current, p.Desired))
	default:
		lines = append(lines, fmt.Sprintf("Left %s at %d.", p.Setting, p.Current))
	}
	if !p.LowersAt.IsZero() {
		lines = append(lines, fmt.Sprintf("It can be lowered from %s on, if the need stays as low.", p.LowersAt.In(p.PeakAt.Location()).Format("Mon 15:04 MST")))
	}
	return strings.Join(append(lines, p.Notes...), "\n") + "\n"
}

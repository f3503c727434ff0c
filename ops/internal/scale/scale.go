// Package scale raises capacity ahead of a forecast, and never lowers it.
package scale

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/go-dlock/dlock/ops/internal/forecast"
)

// A Target is something with replicas.
type Target interface {
	// String names it without credentials, alike for every copy of dlockops.
	String() string
	// Read returns its state now.
	Read(ctx context.Context) (State, error)
	// Raise sets what Read reported to capacity. If another has changed it
	// since, it does nothing and returns errChanged.
	Raise(ctx context.Context, from State, capacity int) error

	queryValues() queryValues
}

var errChanged = errors.New("it was changed meanwhile")

// A State is one reading of a target.
type State struct {
	Setting  string // what would be raised, in words
	Capacity int
	Ceiling  int // the target's own limit

	autoscaler, version string // as the target needs them
}

const noCeiling = math.MaxInt

// Parse does no I/O.
func Parse(target string) (Target, error) {
	u, err := url.Parse(target)
	switch {
	case err != nil:
	case u.User != nil:
		return nil, errors.New("--target must not hold credentials; vSphere's go in GOVC_USERNAME and GOVC_PASSWORD")
	case u.Scheme == "k8s":
		return parseDeployment(u)
	case u.Scheme == "asg":
		return parseGroup(u)
	case u.Scheme == "vsphere":
		return parseClones(u)
	}
	return nil, errors.New("--target wants " + strings.Join([]string{deploymentForm, groupForm, clonesForm}, ", or "))
}

// A Policy turns a forecast into replicas.
type Policy struct {
	Threshold float64 // of demand, for each replica
	Lead      time.Duration
	Max       int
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
	Needed    int       `json:"needed"`
	LimitedBy string    `json:"limited_by,omitempty"`
	Setting   string    `json:"setting"`
	Current   int       `json:"current"`
	Desired   int       `json:"desired"` // never below Current
	Applied   bool      `json:"applied"`
}

// Demand begins a plan from a forecast that reaches as far as Horizon said.
func (p Policy) Demand(result *forecast.Result, now time.Time) Plan {
	hours := result.Forecast
	for len(hours) > 1 && !hours[1].Time.After(now) {
		hours = hours[1:]
	}
	const roundingError = 1e-9 // 2.1/0.7 is three replicas
	peak := forecast.Peak(hours)
	needed := min(max(0, math.Ceil(peak.Upper/p.Threshold-roundingError)), math.MaxInt32)
	return Plan{Model: result.Chosen, Peak: peak.Upper, PeakAt: peak.Time, Threshold: p.Threshold, Needed: int(needed)}
}

// Settle completes a plan from the target's state, and raises that if apply is set.
func (p Policy) Settle(ctx context.Context, target Target, plan Plan, apply bool) (Plan, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		state, err := target.Read(ctx)
		if err != nil {
			return plan, fmt.Errorf("reading %s: %w", target, err)
		}
		plan.Target, plan.Setting, plan.Current, plan.LimitedBy = target.String(), state.Setting, state.Capacity, ""
		plan.Desired = max(state.Capacity, min(plan.Needed, p.Max, state.Ceiling))
		if plan.Desired < plan.Needed && p.Max <= state.Ceiling {
			plan.LimitedBy = "--max"
		} else if plan.Desired < plan.Needed {
			plan.LimitedBy = "its own maximum"
		}
		if !apply || plan.Desired == plan.Current {
			return plan, nil
		}
		err = target.Raise(ctx, state, plan.Desired)
		if err == nil {
			plan.Applied = true
			return plan, nil
		} else if !errors.Is(err, errChanged) || attempt == attempts {
			return plan, fmt.Errorf("raising %s from %d to %d: %w", target, plan.Current, plan.Desired, err)
		}
	}
}

// Text returns the plan for a person.
func (p Plan) Text() string {
	text := fmt.Sprintf("%s: the band peaks at %.5g at %s (%s), and at %g a replica that needs %d.\n", p.Target, p.Peak, p.PeakAt.Format("Mon 15:04 UTC"), p.Model, p.Threshold, p.Needed)
	if p.LimitedBy != "" {
		text += fmt.Sprintf("It stays %d short, because of %s.\n", p.Needed-p.Desired, p.LimitedBy)
	}
	switch {
	case p.Applied:
		return text + fmt.Sprintf("Raised %s from %d to %d.\n", p.Setting, p.Current, p.Desired)
	case p.Desired > p.Current:
		return text + fmt.Sprintf("Would raise %s from %d to %d; give --apply to do so.\n", p.Setting, p.Current, p.Desired)
	default:
		return text + fmt.Sprintf("Left %s at %d.\n", p.Setting, p.Current)
	}
}

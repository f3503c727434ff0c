// Package forecast predicts hourly load with whichever model did best on the same series' past.
package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// MaxHorizon is in hours.
	MaxHorizon = week

	leastOrigins = 2 // one window misleads
	mostOrigins  = 56
)

// A Result is a forecast, and how its model was chosen.
type Result struct {
	Chosen   string             `json:"chosen"`
	Backtest map[string]float64 `json:"backtest"` // mean absolute errors
	Origins  int                `json:"origins"`
	Coverage *float64           `json:"band_coverage,omitempty"` // the share of the backtest's hours that stayed under its bands
	Used     Extent             `json:"history"`
	Notes    []string           `json:"notes,omitempty"`
	Forecast []Hour             `json:"forecast"`

	history History
}

// An Extent is the history that was used.
type Extent struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Hours   int       `json:"hours"`
	Missing int       `json:"missing_hours"`
}

// An Hour is the mean that is expected from Time on.
type Hour struct {
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
	Upper float64   `json:"upper"`
}

// Options are those of one forecast.
type Options struct {
	Horizon  int // hours
	Seed     uint64
	Progress func(done, total int)
}

type contestant struct {
	name    string
	predict predictor
	trials  []trial
	err     mean
}

// Make returns the same result for the same history and options.
func Make(ctx context.Context, h History, opts Options) (*Result, error) {
	times, leads := h.ahead(opts.Horizon)
	horizon := max(slices.Max(leads)+1, day) // origins are a day apart, so less would test only some hours of the day
	r := &Result{Backtest: make(map[string]float64), Used: h.extent(), Notes: h.Notes, history: h}
	origins, err := r.Used.origins(horizon)
	if err != nil && len(h.Notes) > 0 {
		return nil, fmt.Errorf("%w. %s", err, strings.Join(h.Notes, " "))
	} else if err != nil {
		return nil, err
	}
	contestants := []*contestant{ // the simpler wins a tie
		{name: "last", predict: baseline(lastValue).predict},
		{name: "daily", predict: baseline(dailyRepeat).predict},
		{name: "weekly", predict: baseline(weeklyRepeat).predict},
		{name: "median", predict: baseline(hourlyMedian).predict},
		{name: "lstm", predict: newEnsemble(opts.Seed).predict},
	}
	values := h.filled()
	for i, origin := range origins {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		opts.Progress(i, len(origins))
		for _, c := range contestants {
			c.score(trial{origin, c.predict(values[:origin:origin], horizon)}, h.Hours)
		}
	}
	winner := slices.MinFunc(contestants, func(a, b *contestant) int { return cmp.Compare(a.err.value(), b.err.value()) })
	if winner.err.count == 0 {
		return nil, errors.New("no hour that the backtest forecasts was measured")
	}
	for _, c := range contestants {
		r.Backtest[c.name] = c.err.value()
	}

	r.Chosen, r.Origins = winner.name, len(origins)
	if share := covered(winner.trials, h.Hours, values); !math.IsNaN(share) {
		r.Coverage = &share
	}
	if len(origins) <= fewOrigins {
		r.Notes = append(slices.Clip(r.Notes), fmt.Sprintf("The band rests on only %d forecasts from the past, so it is wider, and uncertain. With %d more days of history it would have enough.",
			len(origins), fewOrigins+1-len(origins)))
	}
	forecast := winner.predict(values, horizon)
	band := margins(winner.trials, h.Hours, values, forecast)
	for i, lead := range leads {
		r.Forecast = append(r.Forecast, Hour{times[i], forecast[lead], forecast[lead] + band[lead]})
	}
	opts.Progress(len(origins), len(origins))
	return r, nil
}

// ahead returns when each of the coming hours starts, and how many after the first it is by the clocks.
func (h History) ahead(hours int) (times []time.Time, leads []int) {
	for hour := range hours {
		at := h.End().Add(time.Duration(hour) * time.Hour)
		times, leads = append(times, at), append(leads, max(0, int(hourOf(at)-hourOf(h.End()))))
	}
	return times, leads
}

func (h History) extent() Extent {
	e := Extent{From: h.Start, To: h.End(), Hours: len(h.Hours)}
	for _, value := range h.Hours {
		if math.IsNaN(value) {
			e.Missing++
		}
	}
	return e
}

// origins are a day apart, oldest first. Each has a week before it, and a whole horizon after.
func (e Extent) origins(horizon int) (origins []int, _ error) {
	for origin := e.Hours - horizon; origin >= week && len(origins) < mostOrigins; origin -= day {
		origins = append(origins, origin)
	}
	slices.Reverse(origins)
	switch needed := week + (leastOrigins-1)*day + horizon; {
	case len(origins) < leastOrigins:
		return nil, fmt.Errorf("the history is too short: it has %d hours, and a horizon of %dh needs %d (%.3g days)", e.Hours, horizon, needed, float64(needed)/day)
	case 2*e.Missing > e.Hours:
		return nil, fmt.Errorf("the history is too sparse: %d of its %d hours have no sample, and at most half may lack one", e.Missing, e.Hours)
	}
	return origins, nil
}

// score counts only the hours that were measured.
func (c *contestant) score(t trial, measured []float64) {
	c.trials = append(c.trials, t)
	for lead, value := range t.forecast {
		if miss := measured[t.origin+lead] - value; !math.IsNaN(miss) {
			c.err = c.err.plus(math.Abs(miss))
		}
	}
}

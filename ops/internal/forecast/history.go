package forecast

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/prom"
)

// Lengths of time, in hours.
const (
	day  = 24
	week = 7 * day

	// MaxHistory is the most that is used.
	MaxHistory = 26 * week
)

const (
	maxSamples = 5_000_000
	maxValue   = 1e15
)

// A History is the mean of each hour on the clocks of Start's zone, so that a day has 24 even when those
// change. An hour that they skip is missing, and one that they repeat is the mean of both.
type History struct {
	Start time.Time
	Hours []float64 // NaN where nothing was measured
	Notes []string
}

// End returns when the last hour ends.
func (h History) End() time.Time { return h.at(len(h.Hours)) }

func (h History) at(hour int) time.Time {
	return timeOf(hourOf(h.Start)+int64(hour), h.Start.Location())
}

// hourOf counts the hours from 1970 to t on the clocks of t's zone.
func hourOf(t time.Time) int64 {
	_, offset := t.Zone()
	return (t.Unix() + int64(offset)) / 3600
}

func timeOf(hour int64, zone *time.Location) time.Time {
	return time.Date(1970, 1, 1, int(hour), 0, 0, 0, zone)
}

type mean struct{ sum, count float64 }

func (m mean) plus(x float64) mean { return mean{m.sum + x, m.count + 1} }
func (m mean) value() float64      { return m.sum / m.count }

// samples are by Unix second, so that their order does not matter and a repeated one counts once.
type samples map[int64]mean

func (s samples) add(at time.Time, value float64) error {
	switch {
	case math.Abs(value) > maxValue:
		return fmt.Errorf("the value %g is over the limit of %g", value, maxValue)
	case len(s) == maxSamples:
		return fmt.Errorf("there are over %d samples, which is the limit", maxSamples)
	}
	s[at.Unix()] = s[at.Unix()].plus(value)
	return nil
}

// hourly keeps what follows the last gap of over a week, since older hours say little about the seasonality.
func (s samples) hourly(zone *time.Location) (h History) {
	seconds := slices.Sorted(maps.Keys(s))
	hourAt := func(i int) int64 { return hourOf(time.Unix(seconds[i], 0).In(zone)) }
	first, last := len(seconds)-1, hourAt(len(seconds)-1)
	for first > 0 && seconds[first]-seconds[first-1] <= week*3600 && last-hourAt(first-1) < MaxHistory {
		first--
	}
	start := hourAt(first)
	h.Start = timeOf(start, zone)
	if first > 0 {
		h.Notes = append(h.Notes, fmt.Sprintf("Samples before %s are left out, since they are over %d weeks old or precede a gap of over a week.", h.Start.Format(timeLayout), MaxHistory/week))
	}
	means := make([]mean, last-start+1)
	for i := first; i < len(seconds); i++ {
		hour := min(max(hourAt(i), start), last) - start // clocks can go back by over an hour
		means[hour] = means[hour].plus(s[seconds[i]].value())
	}

	var incomplete []int
	for hour, m := range means {
		h.Hours = append(h.Hours, m.value())
		if isIncomplete(means, hour) {
			h.Hours[hour], incomplete = math.NaN(), append(incomplete, hour)
		}
	}
	if len(incomplete) > 0 {
		h.Notes = append(h.Notes, fmt.Sprintf("Left out as incomplete, for having fewer samples than those around: %s, the latest from %s.",
			display.Count(len(incomplete), "hour"), h.at(incomplete[len(incomplete)-1]).Format(timeLayout)))
	}
	for math.IsNaN(h.Hours[0]) { // the fullest hour stays
		h.Start, h.Hours = h.at(1), h.Hours[1:]
	}
	for math.IsNaN(h.Hours[len(h.Hours)-1]) {
		h.Hours = h.Hours[:len(h.Hours)-1]
	}
	return h
}

// isIncomplete compares an hour's samples with the usual count of the day before and of the day after, since their
// spacing may have changed. Half of that is enough, but not for the last hour, on which a forecast rests most.
func isIncomplete(hours []mean, hour int) bool {
	var usual []float64
	for _, side := range [][]mean{hours[max(0, hour-day):hour], hours[hour+1 : min(len(hours), hour+1+day)]} {
		var counts []float64
		for _, m := range side {
			if m.count > 0 {
				counts = append(counts, m.count)
			}
		}
		if len(counts) >= 3 {
			usual = append(usual, median(counts))
		}
	}
	enough := 0.5
	if hour == len(hours)-1 {
		enough = 0.9
	}
	return len(usual) > 0 && hours[hour].count > 0 && hours[hour].count < enough*slices.Min(usual)
}

// ReadPrometheus returns the whole hours of query within length of now.
func ReadPrometheus(ctx context.Context, server *prom.Client, query string, length time.Duration, zone *time.Location) (History, error) {
	s, now := make(samples), time.Now().In(zone)
	end := now.Truncate(time.Minute).Add(-time.Duration(now.Minute()) * time.Minute)
	var only model.Metric
	err := server.History(ctx, query, end.Add(-(length + time.Hour - 1).Truncate(time.Hour)), end, func(series *model.SampleStream) (err error) {
		if len(s) > 0 && !series.Metric.Equal(only) {
			return fmt.Errorf("the query gives several series, such as %s and %s; put it in sum(…)", only, series.Metric)
		}
		only = series.Metric
		for _, sample := range series.Values {
			if value := float64(sample.Value); !math.IsNaN(value) && !math.IsInf(value, 0) && err == nil {
				err = s.add(sample.Timestamp.Time(), value)
			}
		}
		return err
	})
	if err != nil {
		return History{}, err
	} else if len(s) == 0 {
		return History{}, fmt.Errorf("there are no values in the last %s for %s", model.Duration(length), query)
	}
	return s.hourly(zone), nil
}

// filled has no gaps. A missing hour repeats the day before, or else the hour
// before: to interpolate would let a backtest see past its origin.
func (h History) filled() []float64 {
	values := slices.Clone(h.Hours)
	for i, value := range values {
		if math.IsNaN(value) && i >= day {
			values[i] = values[i-day]
		} else if math.IsNaN(value) {
			values[i] = values[i-1] // the first hour was measured
		}
	}
	return values
}

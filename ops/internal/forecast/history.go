package forecast

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/sheet"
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

// A History is the mean of each hour.
type History struct {
	Start time.Time
	Hours []float64 // NaN where nothing was measured
	Notes []string
}

// End returns when the last hour ends.
func (h History) End() time.Time { return h.at(len(h.Hours)) }

func (h History) at(hour int) time.Time { return h.Start.Add(time.Duration(hour) * time.Hour) }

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
func (s samples) hourly() (h History) {
	const hour = 3600
	seconds := slices.Sorted(maps.Keys(s))
	last := seconds[len(seconds)-1] / hour
	first := len(seconds) - 1
	for first > 0 && seconds[first]-seconds[first-1] <= week*hour && last-seconds[first-1]/hour < MaxHistory {
		first--
	}
	start := seconds[first] / hour
	h.Start = time.Unix(start*hour, 0).UTC()
	if first > 0 {
		h.Notes = append(h.Notes, fmt.Sprintf("Samples before %s are left out, since they are over %d weeks old or precede a gap of over a week.", h.Start.Format(timeLayout), MaxHistory/week))
	}
	means := make([]mean, last-start+1)
	for _, second := range seconds[first:] {
		means[second/hour-start] = means[second/hour-start].plus(s[second].value())
	}
	for _, m := range means {
		h.Hours = append(h.Hours, m.value())
	}
	return h
}

var (
	timeNames  = []string{"timestamp", "time", "datetime", "date", "ds"}
	noValue    = []string{"", "nan", "na", "n/a", "#n/a", "-"}
	valueNames = []string{"value", "cpu"}
)

// ReadCSV takes values from the named column, or else from the one named value, or the only other one.
func ReadCSV(name, column string, conventions sheet.Conventions) (History, error) {
	rows, err := sheet.Open(name, conventions, timeNames)
	if err != nil {
		return History{}, err
	}
	when := rows.Find(timeNames...)
	what, err := valueColumn(rows.Header, when, column)
	if err != nil {
		return History{}, errors.Join(fmt.Errorf("%s: %w", name, err), rows.Close())
	}
	s := make(samples)
	for rows.Next() {
		if !slices.Contains(noValue, strings.ToLower(rows.Text(what))) {
			if err := s.add(rows.Time(when), rows.Number(what).InexactFloat64()); err != nil {
				rows.Fail(err)
			}
		}
	}
	if err := rows.Close(); err != nil {
		return History{}, err
	} else if len(s) == 0 {
		return History{}, fmt.Errorf("%s has no values under its header", name)
	}
	return s.hourly(), nil
}

func valueColumn(header sheet.Header, when sheet.Column, asked string) (sheet.Column, error) {
	others := slices.DeleteFunc(slices.Clone(header), func(name string) bool { return name == header[when] || strings.TrimSpace(name) == "" })
	names := valueNames
	if asked != "" {
		names = []string{asked}
	} else if len(others) == 1 {
		names = others
	}
	if found := header.Find(names...); found != sheet.Absent {
		return found, nil
	}
	return sheet.Absent, fmt.Errorf("say with --column which of these has the values: %s", strings.Join(others, ", "))
}

// ReadPrometheus returns the whole hours of query within length of now.
func ReadPrometheus(ctx context.Context, server *prom.Client, query string, length time.Duration) (History, error) {
	s, end := make(samples), time.Now().Truncate(time.Hour)
	var only model.Metric
	err := server.History(ctx, query, end.Add(-length).Truncate(time.Hour), end, func(series *model.SampleStream) (err error) {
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
	return s.hourly(), nil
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

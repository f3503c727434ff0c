package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// Utilisation is by resource, in lower case, and then by month. Samples without times are under undated.
type Utilisation map[string]map[month]*reading

const undated month = 0

// between returns a resource's samples from some months.
func (u Utilisation) between(key string, first, last month) (all reading) {
	for m, r := range u[key] {
		if m == undated || (first <= m && m <= last) {
			all.merge(*r)
		}
	}
	return all
}

// A reading is in percent.
type reading struct {
	peak, sum   float64
	samples     int
	first, last time.Time // zero if the samples have no times
}

func (r *reading) merge(other reading) {
	if r.samples == 0 || other.first.Before(r.first) {
		r.first = other.first
	}
	r.peak, r.sum, r.samples, r.last = max(r.peak, other.peak), r.sum+other.sum, r.samples+other.samples, later(r.last, other.last)
}

func (r *reading) String() string {
	text := fmt.Sprintf("utilisation peaked at %.3g%%", r.peak)
	if r.samples > 1 {
		text += fmt.Sprintf(" and averaged %.3g%% over %s", r.sum/float64(r.samples), display.Count(r.samples, "sample"))
	}
	if !r.first.IsZero() {
		text += fmt.Sprintf(" from %s to %s", r.first.Format(time.DateOnly), r.last.Format(time.DateOnly))
	}
	return text
}

// isBrief allows for hourly samples.
func (r *reading) isBrief() bool { return !r.first.IsZero() && r.last.Sub(r.first) < 23*time.Hour }

func (u Utilisation) add(resource string, at time.Time, value float64) error {
	key := strings.ToLower(resource)
	switch {
	case key == "":
		return errors.New("a utilisation names no resource")
	case value < 0:
		return fmt.Errorf("the utilisation of %s is below 0", resource)
	case u[key] == nil && len(u) == maxKept:
		return fmt.Errorf("there are over %d resources, which is the limit", maxKept)
	case u[key] == nil:
		u[strings.Clone(key)] = make(map[month]*reading)
	}
	m := undated
	if !at.IsZero() {
		m = monthOf(at)
	}
	u[key][m] = cmp.Or(u[key][m], &reading{})
	u[key][m].merge(reading{value, value, 1, at, at})
	return nil
}

// keyOf finds a resource by its id, by the end of that as in an ARN, or by its name.
func (u Utilisation) keyOf(id, name string) string {
	for _, key := range []string{id, id[strings.LastIndexAny(id, "/:")+1:], strings.ToLower(name)} {
		if u[key] != nil {
			return key
		}
	}
	return ""
}

// inPercent refuses values that could be fractions, since then everything would seem idle.
func (u Utilisation) inPercent(unit string) (Utilisation, error) {
	highest := 0.0
	for _, months := range u {
		for _, r := range months {
			highest = max(highest, r.peak)
			if unit == "fraction" {
				r.peak, r.sum = 100*r.peak, 100*r.sum
			}
		}
	}
	switch {
	case len(u) == 0:
		return nil, errors.New("the utilisation has no values")
	case unit == "" && 0 < highest && highest <= 1:
		return nil, errors.New("no utilisation is above 1, so it could be a fraction or a percentage; give --utilisation-unit")
	}
	return u, nil
}

var (
	resourceNames = []string{"ResourceId", "resource", "InstanceId", "instance", "id"}
	valueNames    = []string{"utilisation", "utilization", "cpu", "CPUUtilization", "CPUUtilisation", "cpu_percent", "value"}
)

// ReadUtilisation takes a row for each sample, or one for each resource with its peak. unit is percent, fraction or empty.
func ReadUtilisation(file, unit string, conventions sheet.Conventions) (Utilisation, error) {
	rows, err := sheet.Open(file, conventions, resourceNames, valueNames)
	if err != nil {
		return nil, err
	}
	u, resource, value, when := make(Utilisation), rows.Find(resourceNames...), rows.Find(valueNames...), rows.Find("timestamp", "time", "datetime", "date")
	for rows.Next() {
		if !rows.HasValue(value) {
			continue
		} else if strings.Contains(rows.Header[value]+rows.Text(value), "%") {
			unit = "percent"
		}
		var at time.Time
		if when != sheet.Absent {
			at = rows.Time(when)
		}
		if err := u.add(rows.Text(resource), at, rows.Number(value).InexactFloat64()); err != nil {
			rows.Fail(err)
		}
	}
	if err := rows.Close(); err != nil {
		return nil, err
	}
	return u.inPercent(unit)
}

// QueryUtilisation takes each series' resource from label.
func QueryUtilisation(ctx context.Context, server *prom.Client, query, label, unit string, length time.Duration) (Utilisation, error) {
	u, now := make(Utilisation), time.Now()
	err := server.History(ctx, query, now.Add(-length).Truncate(prom.Step), now, func(series *model.SampleStream) (err error) {
		resource := string(series.Metric[model.LabelName(label)])
		if resource == "" {
			return fmt.Errorf("the series %s has no label %s; see --resource-label", series.Metric, label)
		}
		for _, sample := range series.Values {
			if value := float64(sample.Value); !math.IsNaN(value) && !math.IsInf(value, 0) && err == nil {
				err = u.add(resource, sample.Timestamp.Time().UTC(), max(0, value)) // 100 less idle time can round to below 0
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return u.inPercent(unit)
}

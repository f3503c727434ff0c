package shop

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Schedule gives the same times on every instance. The zero value has none.
type Schedule struct {
	spec  string
	times cron.Schedule
}

const noSchedule = "off"

// ParseSchedule takes a line of a crontab, which is in UTC, "@every 5m", or "off".
func ParseSchedule(spec string) (Schedule, error) {
	spec = strings.TrimSpace(spec)
	if strings.EqualFold(spec, noSchedule) {
		return Schedule{}, nil
	}
	if strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") { // the parser would panic
		return Schedule{}, errors.New("a time zone must be followed by the times")
	}
	times, err := cron.ParseStandard(spec)
	if err == nil && times.Next(time.Now()).IsZero() {
		err = errors.New("that date never comes")
	}
	return Schedule{spec, times}, err
}

// Next returns the first time after t, or the zero time.
func (s Schedule) Next(t time.Time) time.Time {
	switch times := s.times.(type) {
	case nil:
		return time.Time{}
	case cron.ConstantDelaySchedule: // which would count from each instance's own start
		return t.Truncate(times.Delay).Add(times.Delay)
	default:
		return times.Next(t.UTC())
	}
}

// TimeZone returns the zone of a crontab's line, or "" for any other schedule.
func (s Schedule) TimeZone() string {
	switch times, isLine := s.times.(*cron.SpecSchedule); {
	case !isLine:
		return ""
	case times.Location == time.Local: // the parser's default, which Next overrides
		return "UTC"
	default:
		return times.Location.String()
	}
}

// Every returns the period of "@every", or 0 for any other schedule.
func (s Schedule) Every() time.Duration {
	times, _ := s.times.(cron.ConstantDelaySchedule)
	return times.Delay
}

func (s Schedule) String() string { return cmp.Or(s.spec, noSchedule) }

package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"
)

// Time returns a cell in the zone that it is written in.
func (r *Reader) Time(c Column) time.Time { return r.TimeOn(c, Absent) }

var (
	timeOfDay = regexp.MustCompile(`^\d\d?(:\d\d.*)?$`)
	midnight  = regexp.MustCompile(`[ T]00?:00(:00)?$`)
	namesUTC  = regexp.MustCompile(`\b(UTC|GMT)\b`)
)

// IsTimeOfDay reports whether a cell is such as 14:05, or a whole hour.
func (r *Reader) IsTimeOfDay(c Column) bool { return timeOfDay.MatchString(r.timeOfDay(c)) }

func (r *Reader) timeOfDay(c Column) string {
	if text := r.Text(c); strings.HasPrefix(text, "0.") || strings.Contains(text, "E-") {
		return r.fromDays(text, time.TimeOnly)
	}
	return r.Text(c)
}

// TimeOn is like Time, with the time of day in a column of its own.
func (r *Reader) TimeOn(c, clock Column) time.Time {
	const remembered = 4096 // a bill repeats few times often
	text := r.Text(c)
	if clock != Absent {
		text = midnight.ReplaceAllString(r.fromDays(text, time.DateOnly), "") + " " + r.timeOfDay(clock)
		if !strings.Contains(r.timeOfDay(clock), ":") {
			text += ":00"
		}
	}
	moment, isKnown := r.times[text]
	if isKnown {
		return moment
	}
	moment, err := r.parseTime(text)
	if err != nil {
		r.Fail(fmt.Errorf("%s %.60q %w", r.Name(c), text, err))
	}
	if len(r.times) == remembered {
		clear(r.times)
	}
	r.times[strings.Clone(text)] = moment
	return moment
}

var (
	dayAndMonth = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b,?`)
	yearFirst   = regexp.MustCompile(`^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?`)
	twelveHour  = regexp.MustCompile(`(?i)\b(0?[1-9]|1[0-2])(:\d\d(?::\d\d(?:\.\d+)?)?)[\s\x{202f}]*([ap])\.?m\b\.?`)
	bareNumber  = regexp.MustCompile(`^\d+([.,]\d+)?$`)
	unixTime    = regexp.MustCompile(`^(\d{10})(\d{3})?(\.\d+)?$`)
)

var errDateOrder = errors.New("could have the day or the month first; give --date-order")

func (r *Reader) parseTime(text string) (time.Time, error) {
	text, order, zone := r.fromDays(text, time.DateTime), r.DateOrder, cmp.Or(r.Zone, time.UTC)
	var year, month, day, rest string
	if found := unixTime.FindStringSubmatch(text); found != nil {
		seconds, _ := strconv.ParseInt(found[1], 10, 64)
		return time.Unix(seconds, 0).UTC(), nil
	} else if found := yearFirst.FindStringSubmatch(text); found != nil {
		year, month, day, rest = found[1], found[2], found[3], text[len(found[0]):]
	} else if found := dayAndMonth.FindStringSubmatch(text); found != nil {
		day, month, year, rest = found[1], found[3], "20"[:4-len(found[4])]+found[4], text[len(found[0]):]
		first, _ := strconv.Atoi(day)
		second, _ := strconv.Atoi(month)
		switch {
		case order == "" && r.IsMonthFirst && found[2] != "." && first > 12:
			return time.Time{}, errors.New("has the day first, unlike such a file as it is downloaded; give --date-order dmy")
		case order == "mdy", order == "" && (second > 12 || (r.IsMonthFirst && found[2] != ".")):
			day, month = month, day
		case order == "" && first <= 12 && first != second && found[2] != ".":
			return time.Time{}, errDateOrder
		}
	} else if bareNumber.MatchString(text) && len(text) != len("20060102") || strings.ContainsAny(text, ".,") && bareNumber.MatchString(text) {
		return time.Time{}, errors.New("is not a date; if it is a spreadsheet's count of days, format the column as dates")
	}
	if year != "" {
		text = fmt.Sprintf("%s-%02s-%02s%s", year, month, day, rest)
	}

	if found := twelveHour.FindStringSubmatch(text); found != nil { // dateparse takes 12:20 AM for noon
		hour, _ := strconv.Atoi(found[1])
		hour %= 12
		if strings.EqualFold(found[3], "p") {
			hour += 12
		}
		text = strings.Replace(text, found[0], fmt.Sprintf("%02d%s", hour, found[2]), 1)
	}

	moment, err := dateparse.ParseIn(text, zone)
	if err != nil || moment.Year() < 1970 {
		return time.Time{}, errors.New("is not a date such as 2026-01-31 14:00")
	}
	if name, offset := moment.Zone(); moment.Location() != zone && offset == 0 && name != "UTC" && name != "GMT" && name != "" {
		return time.Time{}, fmt.Errorf("is in %s, which names several zones; write an offset such as +08:00", name)
	}
	return moment, nil
}

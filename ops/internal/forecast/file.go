package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// A Choice says which of a file's columns and rows are the series. Any part may be empty if the file leaves no doubt.
type Choice struct {
	Times  []string // a column's name, or those of a date and a time of day
	Values string   // a column's name or number
	Series []string // each is NAME or COLUMN=NAME, which a row must have; or AllSeries
}

// AllSeries has all rows count as one series, whatever their other cells.
const AllSeries = "*"

var timeNames = []string{"timestamp", "datetime", "time", "date", "ds", "TimeGenerated", "TimeGenerated [UTC]", "timestamp [UTC]"}

// columns are those of a series in a file.
type columns struct {
	date, clock, value sheet.Column
	labels             []*label // the others
}

// ReadCSV returns an error that names the flag to give, if the file has several series or columns of values.
func ReadCSV(name string, choice Choice, conventions sheet.Conventions) (History, error) {
	names := timeNames
	if len(choice.Times) > 0 {
		names = choice.Times[:1]
	}
	rows, times, err := sheet.OpenSeries(name, conventions, names)
	if errors.Is(err, sheet.ErrNoHeader) {
		return History{}, fmt.Errorf("%w; --time-column names the column of times", err)
	} else if err != nil {
		return History{}, err
	}
	var c *columns
	s, offsets, differing := make(samples), make(map[int]bool), 0
	for rows.Next() {
		if c == nil {
			c, err = choice.columns(rows, times)
			if err != nil {
				return History{}, errors.Join(fmt.Errorf("%s: %w", name, err), rows.Close())
			}
		}
		if !rows.HasValue(c.value) || !choice.admits(rows, c.labels) {
			continue
		}
		at, value := rows.TimeOn(c.date, c.clock), rows.Number(c.value).InexactFloat64()
		if earlier := s[at.Unix()]; earlier.count == 1 && earlier.sum != value {
			differing++
		}
		if err := s.add(at, value); err != nil {
			rows.Fail(err)
		}
		_, offset := at.Zone()
		offsets[offset] = true
		for _, l := range c.labels {
			l.see(rows, at, value)
		}
	}
	switch err := rows.Close(); {
	case err != nil:
		return History{}, err
	case len(s) == 0 && len(choice.Series) > 0:
		return History{}, fmt.Errorf("%s has no values in the series %s", name, strings.Join(choice.Series, " and "))
	case len(s) == 0:
		return History{}, fmt.Errorf("%s has no values under its header", name)
	}
	if err := severalSeries(c.labels); err != nil && !slices.Contains(choice.Series, AllSeries) {
		return History{}, fmt.Errorf("%s: %w", name, err)
	}

	h := s.hourly(cmp.Or(conventions.Zone, time.UTC))
	if differing > 0 {
		h.Notes = append(h.Notes, fmt.Sprintf("The values that share a time are averaged, for %s.", display.Count(differing, "time")))
	}
	if len(offsets) > 1 && conventions.Zone == nil {
		h.Notes = append(h.Notes, "The file's times change their offset. If the load follows those clocks, give --time-zone.")
	}
	return h, nil
}

// columns goes by the header, and by what is in the first row.
func (choice Choice) columns(rows *sheet.Reader, times sheet.Column) (*columns, error) {
	c := &columns{date: times, clock: sheet.Absent}
	for _, name := range choice.Times {
		if rows.Find(name) == sheet.Absent {
			return nil, fmt.Errorf("it has no column %s, but %s", name, strings.Join(rows.Header, ", "))
		}
	}
	date, clock := rows.Find("date", "day"), rows.Find("time", "hour")
	if len(choice.Times) == 2 {
		c.clock = rows.Find(choice.Times[1])
	} else if len(choice.Times) == 0 && date != sheet.Absent && (times == date || times == clock) && rows.IsTimeOfDay(clock) {
		c.date, c.clock = date, clock
	}

	var others, numbers []sheet.Column
	for i, name := range rows.Header {
		if column := sheet.Column(i); column != c.date && column != c.clock && strings.TrimSpace(name) != "" {
			others = append(others, column)
			if rows.IsNumber(column) || !rows.HasValue(column) {
				numbers = append(numbers, column)
			}
		}
	}
	if len(numbers) == 0 { // then the row's error will say what is wrong with it
		numbers = others
	}
	named := func(name string) []sheet.Column {
		return slices.DeleteFunc(slices.Clone(others), func(c sheet.Column) bool {
			return rows.Header[c:c+1].Find(name) == sheet.Absent && strconv.Itoa(int(c)+1) != name
		})
	}
	values := named(cmp.Or(choice.Values, "value"))
	if len(values) == 0 && choice.Values == "" {
		values = numbers
	}
	if len(values) != 1 {
		var names []string
		for _, column := range numbers {
			names = append(names, rows.Name(column))
			if len(named(rows.Name(column))) > 1 {
				names[len(names)-1] = fmt.Sprintf("%d (%s)", column+1, rows.Name(column))
			}
		}
		return nil, fmt.Errorf("say with --column which of these has the values: %s", strings.Join(names, ", "))
	}
	c.value = values[0]
	for _, column := range others {
		if column != c.value {
			c.labels = append(c.labels, newLabel(rows, column))
		}
	}
	return c, nil
}

func (choice Choice) admits(rows *sheet.Reader, labels []*label) bool {
	return !slices.ContainsFunc(choice.Series, func(wanted string) bool {
		return wanted != AllSeries && !slices.ContainsFunc(labels, func(l *label) bool {
			cell := rows.Text(l.column)
			return strings.EqualFold(wanted, l.name+"="+cell) || (wanted == cell && (!rows.IsNumber(l.column) || len(labels) == 1))
		})
	})
}

package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

const (
	// maxNames is how many of a column's texts are kept. One with more is taken for ids or remarks.
	maxNames = 1000

	// mixedHours is more than a repeated hour, or a change from one host to the next, would make.
	mixedHours = 3
)

// A label is a column that may tell several series apart. It does if two of its cells go with different values at one
// time. Text does so within one hour too, since hosts are seldom measured at the same second.
type label struct {
	column sheet.Column
	name   string

	rows             int
	cells            map[string]bool
	first            map[int64]sighting // by the hour
	atOnce, sameHour map[int64]bool     // the hours in which it has done so
}

type sighting struct {
	cell   string
	second int64
	value  float64
}

func newLabel(rows *sheet.Reader, column sheet.Column) *label {
	return &label{
		column: column, name: rows.Name(column),
		cells: make(map[string]bool), first: make(map[int64]sighting), atOnce: make(map[int64]bool), sameHour: make(map[int64]bool),
	}
}

func (l *label) see(rows *sheet.Reader, at time.Time, value float64) {
	cell, hour := rows.Text(l.column), at.Unix()/3600
	if cell == "" {
		return
	}
	l.rows++
	if len(l.cells) <= maxNames && !l.cells[cell] {
		l.cells[strings.Clone(cell)] = true
	}
	switch first, isSeen := l.first[hour]; {
	case !isSeen:
		l.first[hour] = sighting{strings.Clone(cell), at.Unix(), value}
	case first.cell == cell || first.value == value:
	case first.second == at.Unix():
		l.atOnce[hour] = true
	case !l.sameHour[hour] && !rows.IsNumber(l.column) && !rows.IsTimeOfDay(l.column):
		l.sameHour[hour] = true
	}
}

func (l *label) tellsSeriesApart() bool {
	isNames := len(l.cells) <= min(maxNames, l.rows/2)
	return len(l.atOnce) >= min(mixedHours, max(1, len(l.first))) || (isNames && len(l.sameHour) >= mixedHours)
}

// severalSeries names those of the column that has the fewest, if any has several.
func severalSeries(labels []*label) error {
	labels = slices.DeleteFunc(slices.Clone(labels), func(l *label) bool { return !l.tellsSeriesApart() })
	if len(labels) == 0 {
		return nil
	}
	l := slices.MinFunc(labels, func(a, b *label) int { return cmp.Compare(len(a.cells), len(b.cells)) })
	const shown = 10
	var names []string
	for _, cell := range slices.Sorted(maps.Keys(l.cells))[:min(shown, len(l.cells))] {
		names = append(names, display.Word(l.name+"="+cell))
	}
	if len(l.cells) > shown {
		names = append(names, "and more")
	}
	return fmt.Errorf("it has several series: %s; choose one with --series, or average them all with --series '%s'", strings.Join(names, ", "), AllSeries)
}

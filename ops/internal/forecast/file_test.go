package forecast

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

func readCSV(t *testing.T, content string, choice Choice) (History, error) {
	file := filepath.Join(t.TempDir(), "cpu.csv")
	testenv.OK(t, os.WriteFile(file, []byte(content), 0o600))
	return ReadCSV(file, choice, sheet.Conventions{})
}

func TestGapsRepeatsAndOrderAreHandled(t *testing.T) {
	rows := []string{"2026-01-05 00:00,1", "2026-01-05 00:30,3", "2026-01-05 00:30,3", "2026-01-05 01:00,NaN", "2026-01-05 02:10,", "2026-01-05 03:59,7", "2001-01-01 00:00,9"}
	for range 2 {
		h, err := readCSV(t, "Time,CPU %\n"+strings.Join(rows, "\n"), Choice{})
		testenv.OK(t, err)
		testenv.Equal(t, "hours", fmt.Sprint(h.Start, h.Hours, h.filled()), "2026-01-05 00:00:00 +0000 UTC [2 NaN NaN 7] [2 2 2 7]")
		_, err = Make(t.Context(), h, Options{Horizon: 72})
		testenv.Contains(t, fmt.Sprint(err), "too short: it has 4 hours, and a horizon of 72h needs 264 (11 days)", "Samples before Mon 2026-01-05 00:00 are left out")
		slices.Reverse(rows)
	}

	_, err := readCSV(t, "time,web,db\n2026-01-05,1,2\n", Choice{})
	testenv.Contains(t, fmt.Sprint(err), "--column which of these has the values: web, db")
	h, err := readCSV(t, "time,web,db\n2026-01-05,1,2\n", Choice{Values: "DB"})
	testenv.Equal(t, "the named column", fmt.Sprint(h.Hours, err), "[2] <nil>")
	_, err = readCSV(t, "time,value\n", Choice{})
	testenv.Contains(t, fmt.Sprint(err), "no values")
	daily := madeUp(30, func(hour float64, _ bool, _ *rand.Rand) float64 { return math.Sqrt(-math.Mod(hour, day)) })
	_, err = Make(t.Context(), daily, Options{Horizon: 72})
	testenv.Contains(t, fmt.Sprint(err), "too sparse: 690 of its 720 hours")
}

var monday = time.Date(2026, 1, 19, 0, 0, 0, 0, time.UTC)

// every returns layout for each step of four hours, formatted as a time. In it, "~" stands for the hour, and "^" for ten more.
func every(step time.Duration, layout string) (rows string) {
	for at := monday; at.Before(monday.Add(4 * time.Hour)); at = at.Add(step) {
		rows += strings.NewReplacer("~", fmt.Sprint(at.Hour()), "^", fmt.Sprint(at.Hour()+10)).Replace(at.Format(layout)) + "\n"
	}
	return rows
}

func TestEachLayoutGivesItsSeriesOrNamesTheChoice(t *testing.T) {
	const step, at, hours = 20 * time.Minute, "2006-01-02 15:04", "2026-01-19 00:00 [0 1 2 3]"
	hosts := "Series;Time;Value\n" + every(step, "web;"+at+";~") + every(step, "db;"+at+";^")
	cores := "timestamp,cpu,usage\n" + every(step, at+",0,~") + every(step, at+",8,^")
	twice := "Label,CPUUtilization,CPUUtilization\n" + every(step, at+",^,~")
	for _, c := range []struct {
		content string
		choice  Choice
		want    string
	}{
		{hosts, Choice{}, "several series: Series=db, Series=web; choose one with --series"},
		{hosts, Choice{Series: []string{"web"}}, hours},
		{hosts, Choice{Series: []string{"www"}}, "no values in the series www"},
		{hosts, Choice{Series: []string{AllSeries}}, "[5 6 7 8] [The values that share a time are averaged, for 12 times.]"},
		{"host,time,load\n" + every(step, "web,"+at+":00,~") + every(step, "db,"+at+":09,^"), Choice{}, "host=db, host=web"},
		{cores, Choice{}, "--column which of these has the values: cpu, usage"},
		{cores, Choice{Values: "usage"}, "several series: cpu=0, cpu=8"},
		{cores, Choice{Values: "usage", Series: []string{"cpu=0"}}, hours},
		{"time,host,load\n" + every(step, at+",web-~,~"), Choice{}, hours}, // one host after another
		{"time,memory,load\n" + every(step, at+",04,~"), Choice{Values: "load"}, hours},
		{"Date,Time,Load\n" + every(step, "01/02/2006,3:04 PM,~"), Choice{}, hours},
		{"date,hour,load\n" + every(time.Hour, "2006-01-02 00:00:00,~,~"), Choice{}, hours},
		{"Last,Tag,Uhr\n" + every(step, "~,02.01.2006,15:04"), Choice{Times: []string{"tag", "uhr"}}, hours},
		{"load,when\n" + every(step, "~,"+at), Choice{}, "--time-column names"},
		{"load,when\n" + every(step, "~,"+at), Choice{Times: []string{"when"}}, hours},
		{"when,load\n" + every(step, at+",~"), Choice{Times: []string{"wen"}}, "no column wen, but when, load"},
		{"Id,m1\nStatusCode,Complete\nMessages,\nFull label,AWS/EC2 CPUUtilization\nLabel,CPUUtilization\n" + every(step, "2006/01/02 15:04:05,~"), Choice{}, hours},
		{twice, Choice{}, "2 (CPUUtilization), 3 (CPUUtilization)"},
		{twice, Choice{Values: "3"}, hours},
		{`"TimeGenerated [UTC]",Computer,"avg_CounterValue"` + "\n" + every(step, `"1/2/2006, 3:04:05.000 PM",vm,~`), Choice{}, hours},
		{"time,value\n" + every(5*time.Minute, at+",~") + "2026-01-19 04:00,0\n", Choice{}, hours + " [Left out as incomplete, for having fewer samples than those around: 1 hour, the latest from Mon 2026-01-19 04:00.]"},
		{"time,value\n2026-01-18 23:55,9\n" + every(5*time.Minute, at+",~"), Choice{}, hours + " [Left out"},
		{"time,value\n2026-03-29T01:00+01:00,1\n2026-03-29T03:00+02:00,1\n", Choice{}, "give --time-zone"},
	} {
		h, err := readCSV(t, c.content, c.choice)
		testenv.Contains(t, fmt.Sprintln(h.Start.Format(at), h.Hours, h.Notes, err), c.want)
	}
}

func TestTimesAreInTheGivenZoneUnlessTheyNameTheirOwn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cpu.csv")
	for name, files := range map[string][]string{
		"Asia/Kolkata":  {"time,v\n2026-01-19 09:00,1", "time,v\n2026-01-19T03:30:00Z,1", "time,v\n2026-01-19 04:30:00 +0100,1", "Time (UTC),v\n2026-01-19 03:30,1", "time,v\n1768793400,1"},
		"Europe/Lisbon": {"time,v\n2026-01-19 09:00,1", "time,v\n2026-01-19 09:00:00 UTC,1"},
	} {
		zone, err := time.LoadLocation(name)
		testenv.OK(t, err)
		for _, content := range files {
			testenv.OK(t, os.WriteFile(file, []byte(content), 0o600))
			h, err := ReadCSV(file, Choice{}, sheet.Conventions{Zone: zone})
			testenv.OK(t, err)
			testenv.Equal(t, content, h.Start.Format(time.DateTime), "2026-01-19 09:00:00")
		}
	}
}

func TestWorkbookIsReadAsItIsStored(t *testing.T) {
	book, file := excelize.NewFile(), filepath.Join(t.TempDir(), "metrics.xlsx")
	set := func(cell string, cells ...any) { testenv.OK(t, book.SetSheetRow("Sheet1", cell, &cells)) }
	set("A1", "Start time", monday)
	set("A2", "Resource", "vm")
	set("A4", "Metric", "Percentage CPU (Avg)")
	for hour := range 3 {
		set(fmt.Sprint("A", 5+hour), monday.Add(time.Duration(hour)*time.Hour), float64(hour)+0.125)
	}
	testenv.OK(t, book.SaveAs(file))
	h, err := ReadCSV(file, Choice{}, sheet.Conventions{})
	testenv.Equal(t, "the history", fmt.Sprint(h.Start, h.Hours, err), "2026-01-19 00:00:00 +0000 UTC [0.125 1.125 2.125] <nil>")

	_, err = book.NewSheet("other")
	testenv.OK(t, err)
	testenv.OK(t, book.SetCellStr("other", "A1", "more"))
	testenv.OK(t, book.SaveAs(file))
	_, err = ReadCSV(file, Choice{}, sheet.Conventions{})
	testenv.Contains(t, fmt.Sprint(err), "several sheets")
}

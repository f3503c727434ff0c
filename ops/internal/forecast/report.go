package forecast

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/page"
)

const timeLayout = "Mon 2006-01-02 15:04"

var descriptions = map[string]string{
	"last":   "the last value",
	"daily":  "the last day again",
	"weekly": "the last week again",
	"median": "each hour's median over 7 days",
	"lstm":   "a network trained on this history",
}

// A Score is one model's result in the backtest.
type Score struct{ Model, Description, Error string }

// Scores returns the best first.
func (r *Result) Scores() (scores []Score) {
	models := slices.Sorted(maps.Keys(r.Backtest))
	slices.SortStableFunc(models, func(a, b string) int { return cmp.Compare(r.Backtest[a], r.Backtest[b]) })
	for _, model := range models {
		scores = append(scores, Score{model, descriptions[model], r.Number(r.Backtest[model])})
	}
	return scores
}

// Peak returns the hour with the highest band.
func Peak(hours []Hour) Hour {
	return slices.MaxFunc(hours, func(a, b Hour) int { return cmp.Compare(a.Upper, b.Upper) })
}

// Number shows x with as many decimals as suit the series.
func (r *Result) Number(x float64) string {
	decimals := 3
	for size := Peak(r.Forecast).Upper; size >= 100 && decimals > 0; size /= 10 {
		decimals--
	}
	for size := Peak(r.Forecast).Upper; 0 < size && size < 0.1; size *= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Zone names that of the times.
func (r *Result) Zone() string { return r.Used.To.Location().String() }

// Summary says what was used, and what is expected.
func (r *Result) Summary() []string {
	peak := Peak(r.Forecast)
	lines := []string{
		fmt.Sprintf("History: %d hours to %s %s, %d of them missing.", r.Used.Hours, r.Used.To.Format(timeLayout), r.Zone(), r.Used.Missing),
		fmt.Sprintf("Chosen: %s, with the least error over %d forecasts from the past.", r.Chosen, r.Origins),
		fmt.Sprintf("Peak: %s, or up to %s, at %s %s.", r.Number(peak.Value), r.Number(peak.Upper), peak.Time.Format(timeLayout), r.Zone()),
	}
	if r.Coverage != nil {
		lines = append(lines, fmt.Sprintf("Band: it is meant to cover %.0f%% of hours, and in the backtest covered %.0f%%.", 100*coverage, 100**r.Coverage))
	}
	return append(lines, r.Notes...)
}

// Text returns the report for a terminal. What matters most comes last, where it stays in sight.
func (r *Result) Text() string {
	hours := display.Table{{"HOUR (" + r.Zone() + ")", "FORECAST", "UPPER"}}
	for _, h := range r.Forecast {
		hours = append(hours, []string{h.Time.Format(timeLayout), r.Number(h.Value), r.Number(h.Upper)})
	}
	scores := display.Table{{"MODEL", "MEAN ABSOLUTE ERROR", "PREDICTS BY"}}
	for _, s := range r.Scores() {
		scores = append(scores, []string{s.Model, s.Error, s.Description})
	}
	return strings.Join(append([]string{hours.Align(runewidth.StringWidth), scores.Align(runewidth.StringWidth)}, r.Summary()...), "\n") + "\n"
}

var (
	//go:embed report.html
	reportText     string
	reportTemplate = template.Must(template.New("report").Parse(reportText))
)

// HTML returns a page about the series that source names.
func (r *Result) HTML(source string) (template.HTML, error) {
	body, err := page.Fragment(reportTemplate, struct {
		*Result
		Source, Layout string
		Plot           plot
	}{r, source, timeLayout, newPlot(r)})
	if err != nil {
		return "", err
	}
	return page.Whole("Forecast", body)
}

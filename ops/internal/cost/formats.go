package cost

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/mattn/go-runewidth"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/page"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// A Breakdown is one of a currency's lists, as people see it.
type Breakdown struct {
	Title    string
	Headings []string
	Rows     []Row
}

// A Row has names, and then figures that line up at their decimal points.
type Row struct {
	Names, Figures []string
	Share          float64 // of the largest
}

// Breakdowns leave out the lines of a single month, which are the services again.
func (s Spend) Breakdowns() []Breakdown {
	all := []Breakdown{breakdown("By provider", s.Providers), breakdown("By month", s.Months), breakdown("By service", s.Services)}
	if len(s.Months) > 1 {
		all = append(all, breakdown("By service and month", s.Lines))
	}
	return all
}

func breakdown(title string, amounts []Amount) Breakdown {
	isSet := func(name string) bool { return name != "" }
	b := Breakdown{Title: title}
	for i, name := range []string{amounts[0].Month, amounts[0].Provider, amounts[0].Service} {
		if isSet(name) {
			b.Headings = append(b.Headings, []string{"Month", "Provider", "Service"}[i])
		}
	}
	largest := slices.MaxFunc(amounts, func(a, b Amount) int { return a.Amount.Cmp(b.Amount) }).Amount.InexactFloat64()
	var sums, changes, percents []string
	for _, a := range amounts {
		names := slices.DeleteFunc([]string{a.Month, display.Line(a.Provider), display.Line(a.Service)}, func(name string) bool { return !isSet(name) })
		b.Rows = append(b.Rows, Row{Names: names, Share: max(0, a.Amount.InexactFloat64()) / max(largest, 1e-30)})
		sums, changes, percents = append(sums, a.Amount.String()), append(changes, signed(a.Change)), append(percents, signed(a.Percent))
	}
	for i, column := range [][]string{sums, changes, percents} {
		if slices.ContainsFunc(column, isSet) {
			b.Headings = append(b.Headings, []string{"Amount", "Change", "%"}[i])
			for row, figure := range aligned(column) {
				b.Rows[row].Figures = append(b.Rows[row].Figures, figure)
			}
		}
	}
	return b
}

func plain(d *decimal.Decimal) string {
	if d == nil {
		return ""
	}
	return d.String()
}

func signed(d *decimal.Decimal) string {
	if d != nil && d.IsPositive() {
		return "+" + d.String()
	}
	return plain(d)
}

func aligned(figures []string) (padded []string) {
	wholeOf := func(figure string) int { return strings.IndexByte(figure+".", '.') }
	before, after := 0, 0
	for _, figure := range figures {
		before, after = max(before, wholeOf(figure)), max(after, len(figure)-wholeOf(figure))
	}
	for _, figure := range figures {
		padded = append(padded, fmt.Sprintf("%*s%-*s", before, figure[:wholeOf(figure)], after, figure[wholeOf(figure):]))
	}
	return padded
}

// A List is one kind of saving.
type List struct {
	Title   string
	Savings []Saving
}

// Lists returns the idle resources and the Spot candidates, each under a title with its sums.
func (r *Report) Lists() []List {
	lists := []List{{"Idle resources", r.Idle}, {"Spot candidates", r.Spot}}
	for i, list := range lists {
		var sums []string
		for _, spend := range r.Currencies {
			var sum decimal.Decimal
			for _, s := range list.Savings {
				if s.Currency == spend.Currency && s.Saving != nil {
					sum = sum.Add(*s.Saving)
				}
			}
			if !sum.IsZero() {
				sums = append(sums, sum.StringFixed(2)+" "+display.Line(spend.Currency))
			}
		}
		lists[i].Title += fmt.Sprint(": ", len(list.Savings))
		if len(sums) > 0 {
			lists[i].Title += ", to save about " + strings.Join(sums, " and ") + " a month"
		}
	}
	return lists
}

// Estimate is rounded, since it is one.
func (s Saving) Estimate() string {
	if s.Saving == nil {
		return "unknown"
	}
	return s.Saving.StringFixed(2) + " " + display.Line(s.Currency)
}

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var text strings.Builder
	for _, spend := range r.Currencies {
		fmt.Fprintf(&text, "Total: %s %s\n\n", spend.Total, display.Line(spend.Currency))
		for _, b := range spend.Breakdowns() {
			table := display.Table{strings.Split(strings.ToUpper(strings.Join(b.Headings, "\t")), "\t")}
			for _, row := range b.Rows {
				table = append(table, slices.Concat(row.Names, row.Figures))
			}
			fmt.Fprintln(&text, table.Align(runewidth.StringWidth))
		}
	}
	for _, list := range r.Lists() {
		fmt.Fprintln(&text, list.Title)
		for _, s := range list.Savings {
			fmt.Fprintf(&text, "  %s (%s): %s\n    %s\n", display.Word(s.Resource), display.Line(s.Provider+", "+s.Service), s.Estimate(), display.Line(s.Evidence))
			if s.Change != "" {
				fmt.Fprintf(&text, "    %s\n", display.Line(s.Change))
			}
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&text, note)
	}
	return text.String()
}

// WriteCSV writes one table. The amounts of its rows of the kind "spend" sum to the bills.
func (r *Report) WriteCSV(to io.Writer) error {
	rows := [][]string{{"kind", "currency", "month", "provider", "service", "resource", "amount", "change", "saving", "evidence", "command"}}
	inert := func(text string) string { return sheet.Inert(display.Line(text)) }
	for _, spend := range r.Currencies {
		for _, a := range spend.Lines {
			rows = append(rows, []string{"spend", inert(spend.Currency), a.Month, inert(a.Provider), inert(a.Service), "", a.Amount.String(), plain(a.Change), "", "", ""})
		}
	}
	for i, list := range r.Lists() {
		for _, s := range list.Savings {
			rows = append(rows, []string{[]string{"idle", "spot"}[i], inert(s.Currency), s.Month, inert(s.Provider), inert(s.Service), inert(s.Resource), "", "", plain(s.Saving), inert(s.Evidence), inert(s.Change)})
		}
	}
	return csv.NewWriter(to).WriteAll(rows)
}

var (
	//go:embed report.html
	reportText     string
	reportTemplate = template.Must(template.New("report").Parse(reportText))
)

// HTML returns a page that needs nothing else.
func (r *Report) HTML() (template.HTML, error) {
	body, err := page.Fragment(reportTemplate, r)
	if err != nil {
		return "", err
	}
	return page.Whole("Cloud cost", body)
}

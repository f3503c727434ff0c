package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A column is a heading and the number of decimals under it.
type column struct {
	heading  string
	decimals int
}

func printTable(title string, columns []column, names []string, rows []figures) {
	fmt.Printf("\n%s\n", title)
	var text strings.Builder
	for _, c := range columns {
		text.WriteString("\t" + c.heading)
	}
	for i, row := range rows {
		text.WriteString("\t\n" + names[i])
		for j, c := range columns {
			text.WriteString("\t" + strconv.FormatFloat(row[j], 'f', c.decimals, 64))
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, text.String()+"\t")
	_ = table.Flush()
}

func wantAtLeast(what string, value, target float64) {
	printVerdict(what, value, fmt.Sprint("at least ", target), value >= target)
}

func wantAtMost(what string, value, target float64) {
	printVerdict(what, value, fmt.Sprint("at most ", target), value <= target)
}

func printVerdict(what string, value float64, target string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Printf("  %s: %.4g (target: %s; %s)\n", what, value, target, verdict)
}

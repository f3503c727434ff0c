// Package display puts names that others chose in front of a person, as text and nothing more.
package display

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Word returns name as one unmistakable word: as it is, or else quoted as in Go.
func Word(name string) string {
	isOdd := func(r rune) bool { return !strconv.IsPrint(r) || r == ' ' || r == '"' || r == utf8.RuneError }
	if name == "" || strings.ContainsFunc(name, isOdd) {
		return strconv.Quote(name)
	}
	return name
}

// Tame writes whatever a terminal might act on, but for newlines, as a JSON escape.
func Tame(text string) string {
	var tamed strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) || r == '\n' {
			tamed.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&tamed, `\u%04x`, unit)
		}
	}
	return tamed.String()
}

// Line is like [Tame], and leaves no newline either.
func Line(text string) string { return strings.ReplaceAll(Tame(text), "\n", `\u000a`) }

// meansOnlyItself matches text in which Mermaid finds no syntax, Markdown or HTML.
var meansOnlyItself = regexp.MustCompile(`^[\pL\pN]+([-_.:/][\pL\pN]+)*$`).MatchString

// Short cuts what a caller has sent, such as a path, to fit in a line of a log.
func Short(text string) string {
	if short := fmt.Sprintf("%.256s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// Mermaid returns text for a quoted label. It writes all but letters and digits as entity codes, if need be.
func Mermaid(text string) string {
	if meansOnlyItself(text) && !strings.Contains(text, ":fa-") { // which would be an icon
		return text
	}
	var coded strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			coded.WriteRune(r)
		} else {
			fmt.Fprintf(&coded, "#%d;", r)
		}
	}
	return coded.String()
}

// maxAligned is the widest cell that others make room for.
const maxAligned = 60

// A Table is rows of cells, the first of them the headings.
type Table [][]string

// Align lays the table out in columns. widthOf measures a cell as a terminal
// does, which text/tabwriter does not. The commands bring it, so that the
// library does not require a module for it.
func (t Table) Align(widthOf func(string) int) string {
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			if width := widthOf(cell); width <= maxAligned {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var text strings.Builder
	for _, row := range t {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", max(0, widths[i]-widthOf(cell))+2))
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String()
}

// Span shows d no more exactly than a person needs it.
func Span(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// Count returns "1 noun", or n with a plural in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

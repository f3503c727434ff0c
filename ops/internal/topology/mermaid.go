package topology

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/go-dlock/dlock/internal/display"
)

const (
	maxLabelWidth = 48
	alarm         = "stroke:#c01c28,stroke-width:3px"
)

// Mermaid returns a flowchart. Its ids are made up and its labels coded, so no name is syntax.
func (g *Graph) Mermaid() string {
	chart := g.chart()
	if len(g.Notes) > 0 {
		chart += fmt.Sprintf("  notes[\"%s\"]\n  style notes fill:#fff4d6,stroke:none\n", sentence(strings.Join(g.Notes, " ")))
	}
	return chart
}

// chart leaves out the notes.
func (g *Graph) chart() string {
	var text strings.Builder
	line := func(parts ...string) { text.WriteString("  " + strings.Join(parts, "") + "\n") }
	text.WriteString("flowchart " + g.direction() + "\n")
	ids := make(map[Service]string)
	for i, s := range g.Services { // sorted by group
		ids[s] = fmt.Sprint("s", i)
		if s.Group != "" && (i == 0 || g.Services[i-1].Group != s.Group) {
			line("subgraph g", ids[s], `["`, label(s.Group), `"]`)
		}
		line(ids[s], `["`, label(s.Name), `"]`)
		if s.Group != "" && (i == len(g.Services)-1 || g.Services[i+1].Group != s.Group) {
			line("end")
		}
	}
	if len(g.Services) == 0 {
		line(`nothing["No calls and no locks"]`)
	}

	var alarming []string
	links := 0
	link := func(from, arrow, caption, to string, isAlarming bool) {
		if isAlarming {
			arrow, alarming = "==>", append(alarming, strconv.Itoa(links))
		}
		line(from, " ", arrow, `|"`, caption, `"| `, to)
		links++
	}
	for _, c := range g.Calls {
		caption := fmt.Sprintf("%s, %s errors<br>p95 %s", c.RateText(), c.ErrorsText(), c.P95Text())
		if c.Slow {
			caption += ", slow"
		}
		if c.Failing {
			caption += ", failing"
		}
		link(ids[c.Client], "-->", caption, ids[c.Server], c.IsMarked())
	}
	for i, lock := range g.Locks {
		id := fmt.Sprint("k", i)
		line(id, `(["`, label(lock.Key), `"]):::lock`)
		for _, p := range lock.Holders {
			link(id, "-.->", "held "+p.Text(), ids[p.Service], p.Deadlocked)
		}
		for _, p := range lock.Waiters {
			link(ids[p.Service], "-.->", "waits "+p.Text(), id, p.Deadlocked)
		}
	}
	if len(g.Locks) > 0 {
		line("classDef lock fill:#fff4d6,stroke:#b58500")
	}
	if len(alarming) > 0 {
		line("linkStyle ", strings.Join(alarming, ","), " ", alarm)
	}
	return text.String()
}

// direction keeps the picture narrow: a small graph is deeper than it is broad, and a large one broader.
func (g *Graph) direction() string {
	if len(g.Services)+len(g.Locks) <= 15 {
		return "TB"
	}
	return "LR"
}

func label(name string) string {
	if strings.TrimSpace(name) == "" {
		name = strconv.Quote(name)
	}
	return display.Mermaid(runewidth.Truncate(display.Line(name), maxLabelWidth, "…"))
}

// sentence keeps the spaces, so that a note reads in the source too.
func sentence(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		bare := strings.TrimRight(word, ",.")
		words[i] = display.Mermaid(bare) + word[len(bare):]
	}
	return strings.Join(words, " ")
}

// threeDigits keeps three significant digits, and all of a whole part.
func threeDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	if x >= 100 {
		rounded = math.Round(x)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// RateText is for people.
func (c Call) RateText() string { return threeDigits(c.Rate) + "/s" }

// ErrorsText is for people.
func (c Call) ErrorsText() string { return threeDigits(100*c.Errors) + "%" }

// P95Text is for people.
func (c Call) P95Text() string {
	switch {
	case c.P95 == nil:
		return "unknown"
	case *c.P95 < 1:
		return threeDigits(1000**c.P95) + " ms"
	default:
		return threeDigits(*c.P95) + " s"
	}
}

// Text says for how long, and by how many calls.
func (p Party) Text() string {
	text := display.Span(time.Duration(p.Longest * float64(time.Second)))
	if p.Claims > 1 {
		text += ", " + display.Count(p.Claims, "call")
	}
	if p.Deadlocked {
		text += ", deadlocked"
	}
	return text
}

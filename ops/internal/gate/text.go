package gate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/go-dlock/dlock/internal/display"
)

func (f Finding) summary() string {
	if f.Resource == "" {
		return f.Title
	}
	return f.Resource + ": " + f.Title
}

// Text returns the report for a person. Findings below the severity are only counted.
func (e *Evidence) Text() string {
	var sections []string
	findings, failing := display.Table{{"SEVERITY", "RULE", "WHERE", "FINDING"}}, 0
	for _, f := range e.Findings {
		summary := cmp.Or(f.summary(), f.Message)
		if f.Fails {
			failing++
		} else {
			summary = "(suppressed) " + summary
		}
		if f.Severity >= e.Severity {
			findings = append(findings, []string{f.Severity.String(), display.Line(f.Rule), display.Line(f.String()), display.Line(summary)})
		}
	}
	suppressions := display.Table{{"SUPPRESSION", "WHERE", "COVERS"}}
	for _, s := range e.Suppressions {
		suppressions = append(suppressions, []string{display.Line(s.Directive), display.Line(s.String()), display.Count(s.Covers, "finding")})
	}
	unexamined := display.Table{{"NOT EXAMINED", "COUNT", "SUCH AS"}}
	for _, u := range e.Unexamined {
		unexamined = append(unexamined, []string{display.Line(u.Kind), strconv.Itoa(u.Count), display.Line(u.String())})
	}
	for _, table := range []display.Table{findings, suppressions, unexamined} {
		if len(table) > 1 {
			sections = append(sections, table.Align(runewidth.StringWidth))
		}
	}
	for _, p := range e.Problems {
		sections = append(sections, p.Text())
	}
	return strings.Join(append(sections, e.scope()+e.conclusion(failing, len(e.Findings)-len(findings)+1)), "\n")
}

// Text returns the cause, and under it the tool's own words.
func (p *Problem) Text() string {
	lines := []string{"Could not check: " + display.Line(p.Cause)}
	for line := range strings.Lines(p.Detail) {
		lines = append(lines, strings.TrimRight("  | "+line, " \r\n"))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (e *Evidence) scope() string {
	var lines []string
	if e.Plan != nil {
		resources := 0
		for _, n := range e.Plan.Changes {
			resources += n
		}
		lines = append(lines, fmt.Sprintf("Plan: %s, sha256 %s\n", display.Count(resources, "resource"), e.Plan.SHA256))
	}
	if e.Objects > 0 {
		lines = append(lines, fmt.Sprintf("Manifests: %s\n", display.Count(e.Objects, "object")))
	}
	if o := e.OpenSCAP; o != nil {
		lines = append(lines, fmt.Sprintf("OpenSCAP: %d pass, %d fail, %d notapplicable\n", o.Results["pass"], o.Results["fail"], o.Results["notapplicable"]))
	}
	if len(e.Excluded) > 0 {
		lines = append(lines, "Excluded: "+display.Line(strings.Join(e.Excluded, ", "))+"\n")
	}
	return strings.Join(lines, "")
}

func (e *Evidence) conclusion(failing, lesser int) string {
	if e.Verdict == Unchecked {
		return "COULD NOT CHECK: " + display.Count(len(e.Problems), "problem") + ".\n"
	}
	text := fmt.Sprintf("%s: %s at %s or above", map[Verdict]string{Passed: "PASSED", Failed: "FAILED"}[e.Verdict], display.Count(failing, "finding"), e.Severity)
	if lesser > 0 {
		text += fmt.Sprintf(", and %d below", lesser)
	}
	if len(e.Suppressions) > 0 && !e.AllowSuppressions {
		text += "; " + display.Count(len(e.Suppressions), "suppression") + ", which only --allow-suppressions lets pass"
	}
	if len(e.Unexamined) > 0 {
		text += "; " + display.Count(len(e.Unexamined), "kind") + " not examined"
	}
	return text + ".\n"
}

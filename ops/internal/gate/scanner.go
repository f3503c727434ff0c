package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
)

func (g *Gate) runScanners(ctx context.Context) (problems error) {
	for i, command := range g.Scanners {
		problems = errors.Join(problems, g.runScanner(ctx, fmt.Sprint("scanner ", i+1), command)) // its words may hold a secret
	}
	return problems
}

func (g *Gate) runScanner(ctx context.Context, name, command string) error {
	g.Progress("running " + name)
	cmd := g.tool(ctx, "sh", "-c", command)
	cmd.Env = append(cmd.Env, g.checkedSettings()...)
	text, failure := output(name, cmd)

	var log SARIF
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &log)
	switch {
	case failure != nil && (err != nil || !log.explains(cmd.ProcessState.ExitCode())):
		return failure
	case err != nil:
		return &Problem{fmt.Sprintf("%s did not print SARIF: %v", name, err), tail(errorOutput(cmd))}
	case log.Version != "2.1.0" || len(log.Runs) == 0:
		return &Problem{name + " did not print SARIF 2.1.0 with a run in it", tail(errorOutput(cmd))}
	}
	for _, run := range log.Runs {
		driver := run.Tool.Driver
		tool := Tool{Name: cmp.Or(driver.Name, name), Version: cmp.Or(driver.Version, driver.SemanticVersion)}
		g.Evidence.Tools = append(g.Evidence.Tools, tool)
		for _, result := range run.Results {
			g.takeResult(tool.Name, driver.Rules, result)
		}
		err = errors.Join(err, run.checkFinished(name, tail(errorOutput(cmd))))
	}
	return err
}

// explains reports whether a failing status stands for findings, as 1 usually does and 3 does for Terrascan, and not for a crash.
func (log SARIF) explains(status int) bool {
	const leastOfTheShell = 126
	return slices.ContainsFunc(log.Runs, func(run sarifRun) bool {
		vouches := len(run.Invocations) > 0 && 0 < status && status < leastOfTheShell // checkFinished reads them
		return len(run.Results) > 0 && (status == 1 || status == 3 || vouches)
	})
}

func (run sarifRun) checkFinished(name, said string) error {
	for _, invocation := range run.Invocations {
		for _, n := range slices.Concat(invocation.Notifications, invocation.Complaints) {
			if n.Level == "error" {
				return &Problem{name + " reports an error of its own", n.Message.Text}
			}
		}
		if !invocation.Succeeded {
			return &Problem{name + " reports that it did not succeed", said}
		}
	}
	if run.Results == nil {
		return &Problem{name + " printed no list of results, which in SARIF means that it did not scan", said}
	}
	return nil
}

func (g *Gate) takeResult(tool string, rules []sarifRule, result sarifResult) {
	if slices.Contains([]string{"pass", "notApplicable", "informational"}, result.Kind) {
		return
	}
	var rule sarifRule
	if i := slices.IndexFunc(rules, func(r sarifRule) bool { return r.ID == result.RuleID }); i >= 0 {
		rule = rules[i]
	} else if i := result.RuleIndex; i != nil && 0 <= *i && *i < len(rules) {
		rule = rules[*i]
	}
	f := Finding{
		Tool: tool, Rule: cmp.Or(result.RuleID, rule.ID, tool), Title: rule.Description.Text, Message: result.Message.Text, Help: rule.Help,
		Severity:   severityOf(rule.Properties.Score, cmp.Or(result.Level, rule.Default.Level, "warning")),
		Suppressed: slices.ContainsFunc(result.Suppressions, func(s sarifSuppression) bool { return cmp.Or(s.Status, "accepted") == "accepted" }),
	}
	if len(result.Locations) > 0 {
		at := result.Locations[0].Physical
		f.Place = Place{at.Artifact.URI, at.Region.StartLine}
		if unescaped, err := url.PathUnescape(f.File); err == nil {
			f.File = unescaped
		}
	}
	if f.Suppressed {
		g.Evidence.Suppressions = append(g.Evidence.Suppressions, Suppression{Place: f.Place, Directive: tool + " " + f.Rule, Covers: 1})
	}
	g.Evidence.Findings = append(g.Evidence.Findings, f)
}

// severityOf goes by the bands of CVSS, or else by the level.
func severityOf(s score, level string) Severity {
	switch points, err := strconv.ParseFloat(string(s), 64); {
	case err != nil:
		return severityNamed(map[string]string{"error": "high", "warning": "medium", "note": "low", "none": "low"}[level])
	case points < 4:
		return Low
	case points < 7:
		return Medium
	case points < 9:
		return High
	default:
		return Critical
	}
}

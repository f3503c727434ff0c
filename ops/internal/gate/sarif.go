package gate

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
)

// SARIF is the part of version 2.1.0 that the gate reads and writes.
type SARIF struct {
	Schema  string     `json:"$schema,omitempty"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name            string      `json:"name"`
			Version         string      `json:"version,omitempty"`
			SemanticVersion string      `json:"semanticVersion,omitempty"`
			Rules           []sarifRule `json:"rules,omitempty"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations,omitempty"`
	Results     []sarifResult     `json:"results"` // nil if the tool did not get to work
}

type sarifRule struct {
	ID          string    `json:"id"`
	Description sarifText `json:"shortDescription,omitzero"`
	Help        string    `json:"helpUri,omitempty"`
	Default     struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration,omitzero"`
	Properties struct {
		Score score `json:"security-severity"`
	} `json:"properties,omitzero"`
}

// A score is a number from 0 to 10, which GitHub wants as a string and some tools write bare.
type score string

func (s *score) UnmarshalJSON(text []byte) error {
	*s = score(slices.DeleteFunc(slices.Clone(text), func(b byte) bool { return b == '"' }))
	return nil
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifInvocation struct {
	Succeeded     bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	Complaints    []sarifNotification `json:"toolConfigurationNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifResult struct {
	RuleID       string             `json:"ruleId"`
	RuleIndex    *int               `json:"ruleIndex,omitempty"`
	Kind         string             `json:"kind,omitempty"`
	Level        string             `json:"level"`
	Message      sarifText          `json:"message"`
	Locations    []sarifLocation    `json:"locations,omitempty"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
}

type sarifSuppression struct {
	Kind   string `json:"kind"`
	Status string `json:"status,omitempty"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation"`
}

func locationsOf(p Place) []sarifLocation {
	if p.File == "" {
		return nil
	}
	var l sarifLocation
	l.Physical.Artifact.URI, l.Physical.Region.StartLine = (&url.URL{Path: filepath.ToSlash(p.File)}).String(), p.Line
	return []sarifLocation{l}
}

var scores = map[Severity]score{Low: "2.0", Medium: "5.5", High: "8.0", Critical: "9.5", Unknown: "9.5"}

// SARIF returns one run, in which whatever fails the gate is an error.
func (e *Evidence) SARIF() SARIF {
	invocation := sarifInvocation{Succeeded: e.Verdict != Unchecked}
	for _, p := range e.Problems {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"error", sarifText{p.Cause}})
	}
	for _, u := range e.Unexamined {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"warning", sarifText{u.summary()}})
	}
	run := sarifRun{Invocations: []sarifInvocation{invocation}, Results: []sarifResult{}}
	driver, levels := &run.Tool.Driver, map[bool]string{true: "error", false: "note"}
	driver.Name = "dlockops gate"
	for _, f := range e.Findings {
		if !slices.ContainsFunc(driver.Rules, func(r sarifRule) bool { return r.ID == f.Rule }) {
			rule := sarifRule{ID: f.Rule, Description: sarifText{f.Title}, Help: f.Help}
			rule.Properties.Score = scores[f.Severity]
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{RuleID: f.Rule, Level: levels[f.Fails], Message: sarifText{cmp.Or(f.summary(), f.Rule)}, Locations: locationsOf(f.Place)}
		if f.Suppressed && e.AllowSuppressions {
			result.Suppressions = []sarifSuppression{{Kind: "inSource"}}
		}
		run.Results = append(run.Results, result)
	}
	for _, s := range e.Suppressions {
		message := sarifText{fmt.Sprintf("%s suppresses %d of the findings", s.Directive, s.Covers)}
		run.Results = append(run.Results, sarifResult{RuleID: "suppression", Level: levels[!e.AllowSuppressions], Message: message, Locations: locationsOf(s.Place)})
	}
	return SARIF{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

package lockview

import (
	"net/url"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
)

// A Diagnosis is what the doctor has found.
type Diagnosis struct {
	Severity string    `json:"severity"` // the worst
	Findings []Finding `json:"findings"`
}

// A Finding is the result of one check.
type Finding struct {
	Server   string `json:"server,omitempty"`
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Detail   string `json:"detail"`
	Fix      string `json:"fix,omitempty"`

	Code    string            `json:"code,omitempty"`
	FixCode string            `json:"fix_code,omitempty"`
	Values  map[string]string `json:"values,omitempty"`
}

// NewDiagnosis returns the view of findings.
func NewDiagnosis(findings []dlock.Finding) Diagnosis {
	d := Diagnosis{Severity: Worst(findings).String()}
	for _, f := range findings {
		query, _ := url.ParseQuery(f.Values) // it returns those that are well formed
		values := make(map[string]string)
		for name := range query {
			values[name] = query.Get(name)
		}
		d.Findings = append(d.Findings, Finding{f.Server, f.Check, f.Severity.String(), f.Detail, f.Fix, f.Code, f.FixCode, values})
	}
	return d
}

// Worst returns the highest severity among findings.
func Worst(findings []dlock.Finding) (severity driver.Severity) {
	for _, f := range findings {
		severity = max(severity, f.Severity)
	}
	return severity
}

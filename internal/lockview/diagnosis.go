package lockview

import (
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
}

// NewDiagnosis returns the view of findings.
func NewDiagnosis(findings []dlock.Finding) Diagnosis {
	d := Diagnosis{Severity: Worst(findings).String()}
	for _, f := range findings {
		d.Findings = append(d.Findings, Finding{f.Server, f.Check, f.Severity.String(), f.Detail, f.Fix})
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

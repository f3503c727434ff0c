package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Finding is one rule that one thing breaks.
type Finding struct {
	Tool     string   `json:"tool"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title,omitempty"` // of the rule
	Message  string   `json:"-"`               // another scanner's own words, for a rule with no title
	Help     string   `json:"help,omitempty"`  // a URL
	Resource string   `json:"resource,omitempty"`
	Place
	Suppressed bool `json:"suppressed"`
	Fails      bool `json:"fails"`
}

// A Place is in a user's file. Either part may be unknown.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Severity orders findings. It is also a flag.
type Severity int

// The severities. A finding that has none could be of any, so Unknown always fails.
const (
	Low Severity = iota
	Medium
	High
	Critical
	Unknown
)

var severityNames = []string{"LOW", "MEDIUM", "HIGH", "CRITICAL", "UNKNOWN"}

func severityNamed(name string) Severity {
	if i := slices.Index(severityNames, strings.ToUpper(strings.TrimSpace(name))); i >= 0 {
		return Severity(i)
	}
	return Unknown
}

func (s Severity) String() string { return severityNames[s] }

// MarshalText returns the name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText takes a name that it does not know for Unknown.
func (s *Severity) UnmarshalText(name []byte) error {
	*s = severityNamed(string(name))
	return nil
}

// Set reads a flag.
func (s *Severity) Set(name string) error {
	*s = severityNamed(name)
	if *s == Unknown {
		return errors.New("want the lowest level that fails: low, medium, high or critical")
	}
	return nil
}

// Type names a flag's value.
func (*Severity) Type() string { return "LEVEL" }

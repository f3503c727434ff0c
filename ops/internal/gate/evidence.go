package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/natefinch/atomic"
)

// A Verdict is the result of a check.
type Verdict string

// The verdicts. Unchecked outranks Failed.
const (
	Passed    Verdict = "passed"
	Failed    Verdict = "findings"
	Unchecked Verdict = "unchecked"
)

// Evidence is the record for auditors. Plans, manifests, arguments and the
// messages of scanners can all hold secrets, so it has only names, places and hashes.
type Evidence struct {
	Format            int           `json:"format"`
	Verdict           Verdict       `json:"verdict"`
	Actor             string        `json:"actor"`
	Started           time.Time     `json:"started"`
	Finished          time.Time     `json:"finished,omitzero"`
	Severity          Severity      `json:"severity"`
	AllowSuppressions bool          `json:"allow_suppressions"`
	FailUnexamined    bool          `json:"fail_unexamined"`
	Offline           bool          `json:"offline"`
	Lock              *Lock         `json:"lock,omitempty"`
	Plan              *Plan         `json:"plan,omitempty"`
	Objects           int           `json:"kubernetes_objects,omitempty"`
	OpenSCAP          *Evaluation   `json:"openscap,omitempty"`
	Tools             []Tool        `json:"tools"`
	Files             []File        `json:"files"`
	Excluded          []string      `json:"excluded"`
	Problems          []Problem     `json:"problems"`
	Findings          []Finding     `json:"findings"`
	Suppressions      []Suppression `json:"suppressions"`
	Unexamined        []Unexamined  `json:"unexamined"`
	Command           *Command      `json:"command,omitempty"`
}

// A Lock is the one that the check ran under.
type Lock struct {
	Key   string `json:"key"`
	Token int64  `json:"token"`
}

// A File was read for the check.
type File struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// A Problem kept something from being checked.
type Problem struct {
	Cause  string `json:"cause"`
	Detail string `json:"-"` // a tool's own words
}

func (p *Problem) Error() string { return p.Cause }

// A Command is what ran after a pass.
type Command struct {
	Program  string    `json:"program"`
	Outcome  string    `json:"outcome"` // started, succeeded, failed or interrupted
	Status   *int      `json:"status,omitempty"`
	Finished time.Time `json:"finished,omitzero"`
}

func newEvidence(opts Options) Evidence {
	return Evidence{
		Format: 1, Verdict: Unchecked, Actor: opts.Actor, Started: time.Now().UTC(),
		Severity: opts.Severity, AllowSuppressions: opts.AllowSuppressions, FailUnexamined: opts.FailUnexamined, Offline: opts.Offline,
		Tools: []Tool{}, Files: []File{}, Excluded: []string{}, Problems: []Problem{}, Findings: []Finding{}, Suppressions: []Suppression{},
		Unexamined: []Unexamined{},
	}
}

// addProblems records each of the errors that are joined in err.
func (e *Evidence) addProblems(err error) {
	switch err := err.(type) { //nolint:errorlint // a wrapped error has a text of its own
	case nil:
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			e.addProblems(part)
		}
	case *Problem:
		e.Problems = append(e.Problems, *err)
	default:
		e.Problems = append(e.Problems, Problem{Cause: err.Error()})
	}
}

func (e *Evidence) judge(now time.Time) {
	slices.SortStableFunc(e.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	e.Finished, e.Verdict = now.UTC(), Passed
	if len(e.Suppressions) > 0 && !e.AllowSuppressions {
		e.Verdict = Failed
	}
	for i := range e.Findings {
		f := &e.Findings[i]
		f.Fails = f.Severity >= e.Severity && (!f.Suppressed || !e.AllowSuppressions)
		if f.Fails {
			e.Verdict = Failed
		}
	}
	if len(e.Problems) > 0 {
		e.Verdict = Unchecked
	}
}

// Save replaces the evidence file.
func (g *Gate) Save() error {
	text, err := json.MarshalIndent(g.Evidence, "", "  ")
	if err == nil {
		err = atomic.WriteFile(g.EvidenceFile, bytes.NewReader(append(text, '\n')))
	}
	if err != nil {
		return fmt.Errorf("the evidence could not be written to %s: %w", g.EvidenceFile, err)
	}
	return nil
}

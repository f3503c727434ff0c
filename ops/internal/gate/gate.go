// Package gate checks a deployment, and passes nothing that it did not check.
//
// Scanners succeed on input that they skipped or misread. So this package reads
// the input itself, hands each scanner a form that it is known to understand,
// and looks for every part of that in the scanner's report.
package gate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Options say what to check, and how strictly.
type Options struct {
	Terraform string // a directory
	Planner   string // the program for it
	Manifests string // a directory
	Content   string // for OpenSCAP
	Profile   string
	Scanners  []string // shell commands that print SARIF

	Severity          Severity // the lowest that fails
	AllowSuppressions bool
	FailUnexamined    bool
	Exclude           []string // patterns of files, of OpenSCAP rules, and of what may go unexamined
	Offline           bool

	Actor        string
	EvidenceFile string
	Progress     func(message string)
}

// A Gate is one check of one deployment.
type Gate struct {
	Evidence Evidence

	Options
	scratch   string // holds the plan, and so secrets
	plan      *plan
	manifests *manifests
	skipped   map[string][]subject // by kind
}

// New returns a gate that has checked nothing yet. The caller must close it.
func New(opts Options) (*Gate, error) {
	scratch, err := os.MkdirTemp("", "dlockops-")
	if err != nil {
		return nil, err
	}
	scratch, err = filepath.Abs(scratch)
	if err != nil {
		return nil, err
	}
	return &Gate{Options: opts, scratch: scratch, skipped: make(map[string][]subject), Evidence: newEvidence(opts)}, nil
}

// Close deletes the plan.
func (g *Gate) Close() error { return os.RemoveAll(g.scratch) }

// Check runs every check, and leaves the verdict in the evidence. A check that
// cannot be made does not stop the others, so one run names all that is wrong.
func (g *Gate) Check(ctx context.Context) {
	for _, step := range []struct {
		wanted bool
		run    func(context.Context) error
	}{
		{g.Terraform != "", g.makePlan},
		{g.Manifests != "", g.stageManifests},
		{g.Terraform != "" || g.Manifests != "", g.runTrivy},
		{g.Content != "", g.runOpenSCAP},
		{len(g.Scanners) > 0, g.runScanners},
	} {
		if step.wanted && ctx.Err() == nil {
			g.Evidence.addProblems(step.run(ctx))
		}
	}
	g.Evidence.addProblems(g.listUnexamined())
	if ctx.Err() != nil {
		g.Evidence.addProblems(fmt.Errorf("the check was cut short: %w", context.Cause(ctx)))
	}
	g.Evidence.judge(time.Now())
}

// Abandon records that err keeps the deployment from passing.
func (g *Gate) Abandon(err error) {
	g.Evidence.addProblems(err)
	g.Evidence.judge(time.Now())
}

// staged returns the path of a file for Trivy to read.
func (g *Gate) staged(name string) string { return filepath.Join(g.scratch, "staged", name) }

func (g *Gate) stage(name string, content []byte) error {
	if err := os.MkdirAll(g.staged(""), 0o700); err != nil {
		return err
	}
	return os.WriteFile(g.staged(name), content, 0o600)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockview"
)

const doctorHelp = `Check that the store is fit to keep locks, and say how to mend what is not.

It checks reachability, latency, the clock, version, eviction policy, persistence,
replicas and permissions. With locks of its own, it has two clients race, sets a
reader against a writer, and times a hand-over. Give it the application's own
URL, since the user and the options in it are judged too. With --db, it also
checks that the fence in that database admits new leases.

A warning means that a fault could break a lock, or that something is slow. A
danger means that locks do not work, or can be granted twice with no fault at
all. The exit status is 1 if there is a danger.`

const doctorExamples = `  dlock doctor --backend 'redis://localhost:6379?restart_grace=30s'
  dlock doctor --json | jq '.findings[] | select(.severity != "ok")'`

func newDoctor() *cobra.Command {
	var c storeCommand
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check that the store is fit to keep locks", Long: doctorHelp, Example: doctorExamples,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	return c.command(cmd, func(ctx context.Context, _ string) error {
		findings, err := c.client.Diagnose(ctx)
		if err == nil && c.Database.Source != "" {
			findings = append(findings, examineFence(ctx, c.client, c.Database.Source)...)
		}
		switch {
		case err != nil:
		case c.json:
			err = printJSON(lockview.NewDiagnosis(findings))
		default:
			err = printText(findingTable(findings).String() + "\n" + advice(findings))
		}
		if err == nil && lockview.Worst(findings) == driver.Danger {
			return exit{status: exitFailure}
		}
		return err
	}, "db")
}

func findingTable(findings []dlock.Finding) table {
	rows := table{{"SERVER", "CHECK", "RESULT", "DETAIL"}}
	for _, f := range findings {
		rows = append(rows, []string{cmp.Or(f.Server, "(all)"), f.Check, f.Severity.String(), strings.Join(strings.Fields(f.Detail), " ")})
	}
	return rows
}

// advice gives each fix once, those for dangers first.
func advice(findings []dlock.Finding) string {
	var fixes []string
	found := make(map[driver.Severity]int)
	for _, severity := range []driver.Severity{driver.Danger, driver.Warning} {
		for _, f := range findings {
			if f.Severity != severity {
				continue
			}
			found[severity]++
			if fix := fmt.Sprintf("  %s: %s\n", f.Check, f.Fix); !slices.Contains(fixes, fix) {
				fixes = append(fixes, fix)
			}
		}
	}
	if fixes == nil {
		return "Nothing to fix.\n"
	}
	return fmt.Sprintf("%s and %s. To fix:\n%s", display.Count(found[driver.Danger], "danger"), display.Count(found[driver.Warning], "warning"), strings.Join(fixes, ""))
}

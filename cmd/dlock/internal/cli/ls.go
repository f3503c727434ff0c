package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockview"
)

const lsHelp = `List the locks that are in use, or those whose keys start with PREFIX.

Each row has the lock's first holder; 'dlock inspect' shows all. TIME LEFT is how
long it could last with no further renewal. Redlock knows no waiters.`

const lsExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock ls
  dlock ls stock:
  dlock ls --limit 0 --json | jq '.locks[] | select(.waiters != []) | .key'`

func newLs() *cobra.Command {
	var c storeCommand
	var limit int
	var after string
	cmd := &cobra.Command{Use: "ls [flags] [PREFIX]", Short: "List the locks that are in use", Long: lsHelp, Example: lsExamples, Args: optionalPrefix}
	cmd.Flags().IntVar(&limit, "limit", 1000, "show at most `N` locks, or with 0, all")
	cmd.Flags().StringVar(&after, "after", "", "go on from the `CURSOR` that an earlier page ended with")
	return c.command(cmd, func(ctx context.Context, prefix string) error {
		last, err := lockview.ParseCursor(after)
		if err != nil {
			return fmt.Errorf("--after %w", err)
		} else if limit < 0 {
			return errors.New("--limit must not be negative")
		}
		page, err := c.client.List(ctx, dlock.Query{Prefix: prefix, After: last, Limit: limit})
		if err != nil {
			return err
		}
		return c.printPage(lockview.NewPage(page), prefix)
	})
}

func (c *storeCommand) printPage(page lockview.Page, prefix string) error {
	switch {
	case c.json:
		return printJSON(page)
	case len(page.Locks) == 0 && prefix != "":
		say("no lock whose key starts with " + display.Word(prefix) + " is in use")
		return nil
	case len(page.Locks) == 0:
		say("no lock is in use")
		return nil
	}
	rows := table{{"KEY", "MODE", "HOLDER", "AGE", "TIME LEFT", "WAITERS", "NOTES"}}
	for _, lock := range page.Locks {
		mode, holder, age, left, waiters := unknown, unknown, unknown, unknown, unknown
		if len(lock.Holders) > 0 {
			first := lock.Holders[0]
			mode, holder, age, left = modeOf(first), identityOf(first), span(first.Age), span(first.TimeLeft)
		}
		if others := len(lock.Holders) - 1; others > 0 {
			holder += fmt.Sprintf(" +%d", others)
		}
		notes := strings.Join(warningsOf(lock.Holders...), " ")
		if lock.Error != "" {
			notes = "unreadable; 'dlock inspect' says why"
		} else if c.client.ListsWaiters() {
			waiters = strconv.Itoa(len(lock.Waiters))
		}
		rows = append(rows, []string{display.Word(lock.Text), mode, holder, age, left, waiters, notes})
	}
	if page.Next != "" {
		defer say("more follow; add --after " + page.Next + ", or --limit 0 for all")
	}
	return printText(rows.String())
}

func modeOf(c lockview.Claim) string {
	switch {
	case c.Foreign:
		return unknown
	case c.Limit > 0:
		return fmt.Sprintf("%s/%d", c.Mode, c.Limit)
	default:
		return c.Mode
	}
}

func identityOf(c lockview.Claim) string {
	if c.Foreign {
		return "(foreign)"
	}
	return display.Word(c.Identity)
}

func warningsOf(claims ...lockview.Claim) (warnings []string) {
	if slices.ContainsFunc(claims, func(c lockview.Claim) bool { return c.Ticket }) {
		warnings = append(warnings, "ticket")
	}
	if slices.ContainsFunc(claims, func(c lockview.Claim) bool { return c.Revoked }) {
		warnings = append(warnings, "revoked")
	}
	if slices.ContainsFunc(claims, func(c lockview.Claim) bool { return c.Deadlocked }) {
		warnings = append(warnings, "deadlocked")
	}
	return warnings
}

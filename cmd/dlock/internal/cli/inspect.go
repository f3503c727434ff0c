package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockview"
)

const inspectHelp = `Show who holds KEY, and who waits for it, in the order that they will be served.

KEY is the one that the application locks, without the backend's prefix. TIME
LEFT is how long a claim could last with no further renewal. A foreign holder is
one that dlock did not write, such as a SET NX.`

const inspectExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock inspect stock:42
  dlock inspect --json stock:42 | jq -r '.holders[].identity'`

const noWaiterList = "Redlock keeps no list of waiters"

func newInspect() *cobra.Command {
	var c storeCommand
	cmd := &cobra.Command{Use: "inspect [flags] KEY", Short: "Show who holds a lock and who waits", Long: inspectHelp, Example: inspectExamples, Args: oneKey}
	return c.command(cmd, func(ctx context.Context, key string) error {
		lock, err := c.inspect(ctx, key)
		switch {
		case err != nil:
			return err
		case c.json:
			return printJSON(lock)
		case len(lock.Holders)+len(lock.Waiters) == 0:
			say(errIdle(key).Error())
			return nil
		case !c.client.ListsWaiters():
			defer say(noWaiterList)
		}
		return printText(claimTable(lock.Holders, lock.Waiters).String())
	})
}

func errIdle(key string) error {
	if strings.HasPrefix(key, "lock:") {
		return fmt.Errorf("nobody holds %s; if that is its name in Redis, leave out the prefix", display.Word(key))
	}
	return fmt.Errorf("nobody holds %s", display.Word(key))
}

func (c *storeCommand) inspect(ctx context.Context, key string) (lockview.Lock, error) {
	lock, err := c.client.Inspect(ctx, key)
	return lockview.NewLock(lock), err
}

func claimTable(holders, waiters []lockview.Claim) table {
	rows := table{{"ROLE", "CLAIM", "IDENTITY", "MODE", "TOKEN", "AGE", "TIME LEFT", "NOTES"}}
	for i, c := range slices.Concat(holders, waiters) {
		role, token := "holder", unknown
		if i >= len(holders) {
			role = fmt.Sprint("waiter ", i-len(holders)+1)
		}
		if c.Token != 0 {
			token = strconv.FormatInt(c.Token, 10)
		}
		rows = append(rows, []string{role, display.Word(cmp.Or(c.ID, unknown)), identityOf(c), modeOf(c), token, span(c.Age), span(c.TimeLeft), notesOn(c)})
	}
	return rows
}

// maxShownHolds keeps the row of a large Multi readable.
const maxShownHolds = 5

func notesOn(c lockview.Claim) string {
	notes := warningsOf(c)
	for _, name := range slices.Sorted(maps.Keys(c.Labels)) {
		notes = append(notes, display.Word(name)+"="+display.Word(c.Labels[name]))
	}
	if len(c.Holds) > 0 {
		notes = append(notes, "holds")
	}
	for _, key := range c.Holds[:min(len(c.Holds), maxShownHolds)] {
		notes = append(notes, display.Word(key.Text))
	}
	if rest := len(c.Holds) - maxShownHolds; rest > 0 {
		notes = append(notes, fmt.Sprintf("+%d", rest))
	}
	return strings.Join(notes, " ")
}

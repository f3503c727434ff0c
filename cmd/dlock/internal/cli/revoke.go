package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockview"
)

const revokeHelp = `Take the lock on KEY away from one holder.

The holder is told at once, and can no longer renew. Its work may still be
running, so its successor enters only when it lets go or its time has run out.

What is revoked is the claim that was shown, never whoever holds KEY by then.
Without --claim, KEY must have just one holder. Given the database of
'dlock serve', it puts the revocation in the audit log first.

The exit status is 1 if nothing was revoked, and 69 if the store is unavailable.`

const revokeExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock revoke stock:42                      # shows the holder, and asks
  dlock revoke --claim "$ID" --yes stock:42  # with an id from 'dlock inspect'`

type revoker struct {
	storeCommand
	claim string
	yes   bool
}

func newRevoke() *cobra.Command {
	var r revoker
	cmd := &cobra.Command{Use: "revoke [flags] KEY", Short: "Take a lock away from its holder", Long: revokeHelp, Example: revokeExamples, Args: oneKey}
	cmd.Flags().StringVar(&r.claim, "claim", "", "the holder's `ID`, from 'dlock inspect'")
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "do not ask")
	_ = cmd.RegisterFlagCompletionFunc("claim", r.completeClaim) // the flag exists
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		r.claim = strings.TrimSpace(r.claim)
		switch {
		case cmd.Flags().Changed("claim") && r.claim == "": // an unset variable must not mean "whoever"
			return errors.New("--claim is empty")
		case !r.yes && !term.IsTerminal(int(os.Stdin.Fd())):
			return errors.New("there is no terminal to ask on; add --yes")
		}
		return nil
	}
	return r.command(cmd, r.revoke, "db")
}

func (r *revoker) revoke(ctx context.Context, key string) error {
	lock, err := r.inspect(ctx, key)
	if err != nil {
		return err
	}
	holder, err := r.choose(lock)
	if err != nil {
		return exit{exitFailure, err}
	}
	if !r.yes && !confirm(claimTable([]lockview.Claim{holder}, nil).String()+"Revoke this claim on "+display.Word(key)+"?") {
		return exit{exitFailure, errors.New("nothing was revoked")}
	}
	if err := r.revokeClaim(ctx, key, holder.ID); errors.Is(err, dlock.ErrNotHeld) {
		return exit{exitFailure, fmt.Errorf("that claim no longer holds %s, so nothing was revoked", display.Word(key))}
	} else if err != nil {
		return err
	}

	// The time left that was shown is stale: the holder renewed during the question, and may have let go since.
	left := "its TTL"
	lock, err = r.inspect(ctx, key)
	if err == nil {
		holder.TimeLeft = new(int64)
		if i := indexOf(lock.Holders, holder.ID); i >= 0 {
			holder = lock.Holders[i]
		}
		left = span(holder.TimeLeft)
	}
	holder.Revoked = true
	if r.json {
		return printJSON(struct {
			lockview.Key
			Claim lockview.Claim `json:"claim"`
		}{lockview.NewKey(key), holder})
	} else if err == nil && *holder.TimeLeft == 0 {
		return printText(fmt.Sprintf("Revoked. %s has let go of %s.\n", identityOf(holder), display.Word(key)))
	}
	return printText(fmt.Sprintf("Revoked. %s loses %s when it lets go, or in %s at the latest.\n", identityOf(holder), display.Word(key), left))
}

func (r *revoker) revokeClaim(ctx context.Context, key, id string) error {
	if r.Database.Source == "" {
		return r.client.Revoke(ctx, key, id)
	}
	db, err := openExisting(ctx, r.Database)
	if err == nil {
		defer db.Close()
		err = audit.Log{DB: db}.Revoke(ctx, r.client, api.CommandLine, key, id)
		if !errors.Is(err, api.ErrUnavailable) {
			return err
		}
	}
	return failure(fmt.Errorf("%w\nNothing was revoked. To do without the audit log, give only --backend", err))
}

func indexOf(claims []lockview.Claim, id string) int {
	return slices.IndexFunc(claims, func(c lockview.Claim) bool { return c.ID == id })
}

func (r *revoker) choose(lock lockview.Lock) (none lockview.Claim, _ error) {
	key, named := display.Word(lock.Text), indexOf(lock.Holders, r.claim)
	switch {
	case r.claim != "" && named >= 0:
		return lock.Holders[named], nil
	case r.claim != "" && indexOf(lock.Waiters, r.claim) >= 0:
		return none, fmt.Errorf("that claim only waits for %s, so nothing was revoked", key)
	case r.claim != "":
		return none, fmt.Errorf("that claim does not hold %s, so nothing was revoked; 'dlock inspect' shows who does", key)
	case len(lock.Holders) == 0:
		return none, errIdle(lock.Text)
	case len(lock.Holders) > 1:
		return none, fmt.Errorf("%s has %d holders; name one with --claim\n%s", key, len(lock.Holders), strings.TrimSpace(claimTable(lock.Holders, nil).String()))
	case lock.Holders[0].Foreign:
		return none, fmt.Errorf("dlock did not write the holder of %s, and cannot tell it to stop; stop its process, and then delete it in the store", key)
	}
	return lock.Holders[0], nil
}

func confirm(question string) bool {
	fmt.Fprint(os.Stderr, display.Tame(question), " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (r *revoker) completeClaim(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return r.complete(cmd, args, func(ctx context.Context, key string) (ids []string, _ error) {
		lock, err := r.client.Inspect(ctx, key)
		for _, holder := range lock.Holders {
			if isShellWord(holder.ID) {
				ids = append(ids, holder.ID)
			}
		}
		return ids, err
	})
}

package cli

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/driver/driverkit"
)

var noSuchTable = regexp.MustCompile(`no such table|dlock_fences.? does(n't| not) exist`)

// examineFence compares the highest token in the database with that of a new lease.
func examineFence(ctx context.Context, locks *dlock.Client, source string) []dlock.Finding {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var key []byte
	var domain string
	var stored int64
	db, _, err := sqlurl.Open(source)
	if err == nil {
		defer db.Close()
		err = db.QueryRowContext(ctx, "SELECT name, token, token_domain FROM dlock_fences ORDER BY token DESC LIMIT 1").Scan(&key, &stored, &domain)
	}
	var next *dlock.Lease
	if err == nil {
		next, err = briefLease(ctx, locks, driverkit.RehearsalKey())
	}
	if err == nil && next.Token() < stored { // but a Cluster's slots and a database's rows each count for themselves
		next, err = briefLease(ctx, locks, string(key))
	}

	var r driverkit.Report
	const fix = `stop every instance, and run "dlock fence reset"`
	switch {
	case errors.Is(err, sql.ErrNoRows), err != nil && noSuchTable.MatchString(err.Error()):
		r.OK("fence", "the database has no tokens")
	case err != nil:
		r.Warn("fence", "it could not be checked: "+err.Error(), "check --db, and try again")
	case next.TokenDomain() != domain:
		r.Danger("fence", fmt.Sprintf("it has tokens of the domain %q, and refuses this store's, which are of %q", domain, next.TokenDomain()), fix)
	case next.Token() < stored:
		r.Danger("fence", fmt.Sprintf("the store's tokens have fallen: %.100q has had %d, and now gets %d, which is refused", key, stored, next.Token()), fix)
	default:
		r.OK("fence", "a new lease's token is above all that it has seen")
	}
	return r.Findings
}

// briefLease returns a lease that has been unlocked.
func briefLease(ctx context.Context, locks *dlock.Client, key string) (*dlock.Lease, error) {
	lease, err := locks.Mutex(key).Lock(ctx)
	if err != nil {
		return nil, err
	}
	return lease, lease.Unlock()
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/internal/supervise"
)

// holdOnce takes this period and the lock, and calls work. If that fails, the
// command has not started, and the period is left to another host. If another run
// has the period, the error is an exit with success.
func (f *runFlags) holdOnce(ctx context.Context, client *dlock.Client, key, program string, work func(*dlock.Lease) error) error {
	guard, records, err := f.newGuard(client)
	if err != nil {
		return err
	}
	defer records.Close()
	if _, err := supervise.Command(program); err != nil {
		return cannotStart(err) // now, since a host that comes at the same moment would not wait for the period to be given back
	}

	var failure error
	ran, err := guard.OncePer(ctx, key, time.Duration(f.oncePer), func(ctx context.Context) error {
		lease, held := dlock.FromContext(ctx, key)
		if held {
			failure = work(lease)
		} else { // the job of another namespace has it
			failure = fmt.Errorf("%q: %w", key, dlock.ErrBusy)
		}
		if failure != nil {
			return cronlock.ErrNotStarted
		}
		return nil
	})
	if failure == nil && !ran && err == nil {
		remark("another run has taken this period")
		return exit{}
	}
	return cmp.Or(failure, err)
}

// newGuard keeps the periods in Redis if there is one, or else in the backend's database.
func (f *runFlags) newGuard(client *dlock.Client) (_ *cronlock.Guard, records io.Closer, _ error) {
	cfg := &cronlock.Config{Wait: cmp.Or(time.Duration(f.wait), math.MaxInt64)}
	if f.noWait {
		cfg.Wait = time.Nanosecond
	}
	rdb, namespace, err := f.connectRedis()
	if err != nil {
		return nil, nil, err
	} else if rdb != nil {
		cfg.Namespace = namespace
		guard, err := cronlock.NewRedis(client, rdb, cfg)
		return guard, rdb, err
	}
	db, noCreate, err := f.connectSQL()
	if db == nil {
		return nil, nil, cmp.Or(err, errors.New("--once-per keeps its records in Redis or SQL, which this backend is not; set --redis or DLOCK_REDIS too"))
	}
	cfg.NoCreate = noCreate
	guard, err := cronlock.NewSQL(client, db, cfg)
	return guard, db, err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	rdb, namespace, err := f.connectRedis()
	if err != nil {
		return err
	} else if rdb == nil {
		return errors.New("--once-per keeps its records in Redis, which this backend is not; set --redis or DLOCK_REDIS too")
	}
	defer rdb.Close()
	if _, err := supervise.Command(program); err != nil {
		return cannotStart(err) // now, since a host that comes at the same moment would not wait for the period to be given back
	}

	wait := cmp.Or(time.Duration(f.wait), math.MaxInt64)
	if f.noWait {
		wait = time.Nanosecond
	}
	guard, err := cronlock.NewRedis(client, rdb, &cronlock.Config{Wait: wait, Namespace: namespace})
	if err != nil {
		return err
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

package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os/exec"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
)

// acquireOnce takes this period and then the lock. If another run has the
// period, its error is an exit with success.
func (f *runFlags) acquireOnce(ctx context.Context, client *dlock.Client, key, program string) (lease *dlock.Lease, err error) {
	rdb, namespace, err := f.connectRedis()
	if err != nil {
		return nil, err
	} else if rdb == nil {
		return nil, errors.New("--once-per keeps its records in Redis, which this backend is not; set --redis or DLOCK_REDIS too")
	}
	defer rdb.Close()
	if _, err := exec.LookPath(program); err != nil {
		return nil, cannotStart(err) // and the period is left to a host that can
	}

	wait := cmp.Or(time.Duration(f.wait), math.MaxInt64)
	if f.noWait {
		wait = time.Nanosecond
	}
	guard, err := cronlock.NewRedis(client, rdb, &cronlock.Config{Wait: wait, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	ran, err := guard.OncePer(ctx, key, time.Duration(f.oncePer), func(ctx context.Context) (err error) {
		lease, err = client.Mutex(key).TryLock(ctx) // it re-enters, and so keeps the lock once the guard lets go
		return err
	})
	switch {
	case !ran && err == nil:
		remark("another run has taken this period")
		return nil, exit{}
	case errors.Is(err, dlock.ErrLost):
		return lease, exit{exitLost, err}
	}
	return lease, err
}

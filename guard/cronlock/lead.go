package cronlock

import (
	"context"
	"errors"

	"github.com/go-dlock/dlock"
)

// Lead runs task on whichever instance holds locker, on any backend. The others
// wait, and one takes over within a TTL of the leader's death.
//
// task's context ends when ctx does or the lock is lost, and task must then
// return. After a loss, Lead waits for the lock again. It returns task's result
// if that ends in any other way, and so hands over. It returns the lock's error
// if ctx ends while it waits, or on a fault that will not pass.
func Lead(ctx context.Context, locker *dlock.Locker, task func(context.Context) error) error {
	for {
		lease, err := locker.Lock(ctx)
		if err != nil {
			return err
		}
		if deposed, err := lead(ctx, lease, task); !deposed {
			return err
		}
	}
}

func lead(ctx context.Context, lease *dlock.Lease, task func(context.Context) error) (deposed bool, err error) {
	defer lease.Unlock()
	err = task(lease.Context(ctx))
	return errors.Is(lease.Err(), dlock.ErrLost), err
}

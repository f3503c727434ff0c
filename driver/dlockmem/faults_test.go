package dlockmem_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestOutage(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		store := dlockmem.New()
		client := locktest.NewClient(t, store, dlock.Config{TTL: 10 * time.Second})
		lease := locktest.Take(t, client.Mutex("held"))
		queued := locktest.Wait(t.Context(), client.Mutex("held"))
		fakeclock.Wait()

		store.StartOutage()()
		end := store.StartOutage()
		late := locktest.Wait(t.Context(), client.Mutex("free"))
		_, tried := client.Mutex("free").TryLock(t.Context())
		_, waited := client.Mutex("free", dlock.WithWaitTimeout(time.Second)).Lock(t.Context())
		_, listed := client.List(t.Context(), dlock.Query{})
		for _, err := range []error{tried, waited, listed} {
			testenv.Is(t, err, dlock.ErrUnavailable)
			testenv.IsNot(t, err, dlock.ErrBusy)
		}
		testenv.OK(t, lease.Err())

		time.Sleep(time.Minute)
		testenv.Is(t, lease.Err(), dlock.ErrLost)
		queued.WantWaiting(t)
		late.WantWaiting(t)
		end()
		end()
		testenv.OK(t, errors.Join(queued.Lease(t).Err(), late.Lease(t).Err()))
	})
}

func TestLose(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		store, began := dlockmem.New(), time.Now()
		client := locktest.NewClient(t, store, dlock.Config{})
		other := locktest.Take(t, client.Mutex("other"))
		testenv.Equal(t, "a free key was held", store.Lose("k"), false)
		testenv.Is(t, client.Mutex("k").Do(t.Context(), func(ctx context.Context) error {
			successor := locktest.Wait(t.Context(), client.Mutex("k"))
			fakeclock.Wait()
			testenv.Equal(t, "it was held", store.Lose("k"), true)
			<-ctx.Done()
			return successor.Lease(t).Err()
		}), dlock.ErrLost)
		testenv.Equal(t, "the time until the holder knew", time.Since(began), 0)
		testenv.OK(t, other.Err())
	})
}

package dlock_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestInvalidInputIsRefusedWithItsCause(t *testing.T) {
	run(t, func(r *rig) {
		c := r.client
		big := map[string]string{"a": strings.Repeat("x", 2048)}
		for cause, locker := range map[string]*dlock.Locker{
			"key is empty":      c.Mutex(""),
			"1025 bytes":        c.Mutex(strings.Repeat("k", 1025)),
			"reserved":          c.RWMutex("dlock:k").Reader(),
			"no keys":           c.Multi(nil),
			`"dlock:b"`:         c.Multi([]string{"a", "dlock:b"}),
			"limit of 0":        c.Semaphore("k", 0),
			"unit missing":      c.Mutex("k", dlock.WithTTL(30)),
			"wait timeout of 0": c.Mutex("k", dlock.WithWaitTimeout(0)),
			"maximum hold":      c.Mutex("k", dlock.WithMaxHold(-time.Second)),
			"0 waiters":         c.Mutex("k", dlock.WithMaxWaiters(0)),
			"hand-off of 0s":    c.Mutex("k", dlock.WithLocalHandoff(0)),
			"labels have 4098":  c.Mutex("k", dlock.WithLabels(big), dlock.WithLabels(map[string]string{"b": big["a"]})),
			"option is nil":     c.Mutex("k", nil),
		} {
			err := locker.Do(r.Context(), noWork)
			testenv.Is(r, err, dlock.ErrInvalid)
			testenv.Contains(r, err.Error(), cause)
		}
		testenv.Is(r, c.Mutex("k").Do(r.Context(), nil), dlock.ErrInvalid)
		testenv.Equal(r, "calls to the store", r.store.Calls(memtest.Acquire), 0)
	})
}

func TestErrorNamesTheOperationAndKey(t *testing.T) {
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Mutex("b"))
		_, err := r.client.Multi([]string{"a", "b"}).TryLock(r.Context())
		var named *dlock.Error
		errors.As(err, &named)
		testenv.Equal(r, "the error", *named, dlock.Error{Op: "lock", Key: "b", Err: dlock.ErrBusy})
		testenv.Equal(r, "its text", err.Error(), `dlock: lock "b": lock is busy`)
	})
}

func TestDoHoldsUntilTheWorkReturnsEvenIfCancelled(t *testing.T) {
	run(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		failure := errors.New("the work failed")
		err := r.client.Mutex("k").Do(ctx, func(ctx context.Context) error {
			cancel()
			testenv.Is(r, ctx.Err(), context.Canceled)
			pass(3 * ttl)
			locktest.WantBusy(r, r.rival.Mutex("k"))
			return failure
		})
		testenv.Equal(r, "the error", err, failure)
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestDoReleasesAfterPanicAndGoexit(t *testing.T) {
	run(t, func(r *rig) {
		panics := func(exit func()) bool {
			panicked := make(chan bool)
			go func() {
				defer func() { panicked <- recover() != nil }()
				_ = r.client.Mutex("k").Do(r.Context(), func(context.Context) error {
					exit()
					return nil
				})
			}()
			return <-panicked
		}
		testenv.Equal(r, "the panic went on", panics(func() { panic("boom") }), true)
		locktest.WantFree(r, r.rival.Mutex("k"))
		testenv.Equal(r, "Goexit became a panic", panics(runtime.Goexit), false)
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestWaitTimeoutBoundsOnlyTheWait(t *testing.T) {
	run(t, func(r *rig) {
		mutex := r.client.Mutex("k", dlock.WithWaitTimeout(time.Second))
		testenv.OK(r, mutex.Do(r.Context(), func(ctx context.Context) error {
			start := time.Now()
			_, err := mutex.Lock(r.Context())
			testenv.Is(r, err, dlock.ErrBusy, context.DeadlineExceeded)
			testenv.Equal(r, "the wait", time.Since(start), time.Second)
			pass(ttl)
			return ctx.Err()
		}))
	})
}

func TestEndedContextTakesNoLock(t *testing.T) {
	run(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		testenv.Is(r, r.client.Mutex("k").TryDo(ctx, noWork), context.Canceled)
		testenv.Equal(r, "calls to the store", r.store.Calls(memtest.Acquire), 0)
	})
}

func TestGrantThatWasNotHeardOfIsGivenBack(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Acquire, func(_ string, call func() error) error {
			return errors.Join(call(), dlock.ErrUnavailable)
		})
		testenv.Is(r, r.client.Mutex("k").TryDo(r.Context(), noWork), dlock.ErrUnavailable)
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestGrantThatComesTooLateIsNoLease(t *testing.T) {
	run(t, func(r *rig) {
		late := func(_ string, call func() error) error {
			r.store.Divert(memtest.Acquire, nil)
			defer time.Sleep(ttl)
			return call()
		}
		r.store.Divert(memtest.Acquire, late)
		_, err := r.client.Mutex("k").TryLock(r.Context())
		testenv.Is(r, err, dlock.ErrUnavailable)

		r.store.Divert(memtest.Acquire, late)
		lease, err := r.client.Mutex("k").Lock(r.Context()) // asks again
		testenv.OK(r, err)
		testenv.OK(r, lease.Err())
		locktest.WantBusy(r, r.rival.Mutex("k"))
	})
}

func TestMultiHoldsEachKeyOnce(t *testing.T) {
	run(t, func(r *rig) {
		keys := []string{"b", "a", "b"}
		lease := locktest.Take(r, r.client.Multi(keys))
		if !slices.Equal(lease.Keys(), []string{"a", "b"}) || !slices.Equal(keys, []string{"b", "a", "b"}) {
			r.Errorf("the lease has %q, and the argument is now %q", lease.Keys(), keys)
		}
		a, _ := lease.TokenFor("a")
		b, _ := lease.TokenFor("b")
		if _, hasC := lease.TokenFor("c"); lease.Token() != 0 || a <= 0 || b <= a || hasC {
			r.Errorf("tokens: %d for the lease, %d for a, %d for b; one for c: %t", lease.Token(), a, b, hasC)
		}
		locktest.WantBusy(r, r.rival.Mutex("b"))
		testenv.OK(r, lease.Unlock())
		locktest.WantFree(r, r.rival.Multi(keys))
	})
}

func TestMultiRollsBackUnderOneDeadline(t *testing.T) {
	run(t, func(r *rig) {
		a := locktest.Take(r, r.rival.Mutex("a"))
		locktest.Take(r, r.rival.Mutex("b"))
		start := time.Now()
		waiter := r.enqueue(r.Context(), r.client.Multi([]string{"a", "b"}, dlock.WithWaitTimeout(3*ttl)))
		pass(ttl)
		testenv.OK(r, a.Unlock())
		pass(ttl + ttl/2)
		locktest.WantBusy(r, r.rival.Mutex("a")) // renewed while the call waits for b

		testenv.Is(r, waiter.Err(r), dlock.ErrBusy, context.DeadlineExceeded)
		testenv.Equal(r, "the wait", time.Since(start), 3*ttl)
		locktest.WantFree(r, r.rival.Mutex("a"))
	})
}

func TestMultiStartsAgainIfItLosesAKeyWhileWaiting(t *testing.T) {
	run(t, func(r *rig) {
		b := locktest.Take(r, r.rival.Mutex("b"))
		waiter := r.enqueue(r.Context(), r.client.Multi([]string{"a", "b"}))
		a := r.enqueue(r.Context(), r.rival.Mutex("a"))
		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		stolen := a.Lease(r)
		r.store.Divert(memtest.Renew, nil)

		testenv.OK(r, b.Unlock())
		pass(ttl)
		waiter.WantWaiting(r)
		testenv.OK(r, stolen.Unlock())
		testenv.OK(r, waiter.Lease(r).Unlock())
	})
}

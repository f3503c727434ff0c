package dlock_test

import (
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

const slowRelease = 100 * time.Millisecond

// unlockAsync returns with the release of "k" still on its way.
func (r *rig) unlockAsync() {
	r.store.Divert(memtest.Release, func(_ string, call func() error) error {
		time.Sleep(slowRelease)
		return call()
	})
	began := time.Now()
	testenv.OK(r, r.client.Mutex("k", dlock.WithAsyncUnlock()).Do(r.Context(), noWork))
	testenv.Equal(r, "the wait", time.Since(began), 0)
	locktest.WantBusy(r, r.rival.Mutex("k"))
}

func TestClientNeverFindsBusyWhatItHasUnlocked(t *testing.T) {
	run(t, func(r *rig) {
		r.unlockAsync()
		locktest.WantFree(r, r.client.Mutex("k"))
		r.unlockAsync()
		locktest.WantFree(r, r.client.Semaphore("k", 2))
		r.unlockAsync()
		testenv.OK(r, r.client.Semaphore("k", 2).Do(r.Context(), noWork))

		r.unlockAsync()
		_, err := r.client.Mutex("k", dlock.WithWaitTimeout(slowRelease/2)).TryLock(r.Context())
		testenv.Is(r, err, dlock.ErrBusy)
		pass(slowRelease)
	})
}

func TestShutdownAndCloseSendWhatIsPending(t *testing.T) {
	for _, end := range []func(*rig) error{
		func(r *rig) error { return r.client.Close() },
		func(r *rig) error { return r.client.Shutdown(r.Context()) },
	} {
		run(t, func(r *rig) {
			r.unlockAsync()
			testenv.OK(r, end(r))
			locktest.WantFree(r, r.rival.Mutex("k"))
		})
	}
}

func TestUnlockAsyncReturnsAKnownLossAndLogsTheRest(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("known", dlock.WithMaxHold(time.Second)))
		pass(time.Second)
		testenv.Is(r, lease.UnlockAsync(), dlock.ErrLost)
		testenv.Is(r, lease.Unlock(), dlock.ErrLost)
		pass(0)

		for err, logged := range map[error]string{dlock.ErrLost: "lease lost", dlock.ErrUnavailable: "lasts until it expires"} {
			r.store.Divert(memtest.Release, memtest.Fail(err))
			testenv.OK(r, locktest.Take(r, r.client.Mutex("k")).UnlockAsync())
			pass(2 * ttl)
			testenv.Equal(r, logged, r.log.Count(logged+`" key=k `), 1)
		}
	})
}

package dlock_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestRefusedCallerLearnsWhoHoldsTheLock(t *testing.T) {
	run(t, func(r *rig) {
		theirs := locktest.NewClient(r, r.store.Memory, dlock.Config{Identity: "web-2"})
		lease := locktest.Take(r, theirs.Mutex("k", dlock.WithLabels(map[string]string{"user": "Li"})))
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		refusals := map[string]error{
			"a try":        r.client.Mutex("k").TryDo(ctx, noWork),
			"another kind": r.client.Semaphore("k", 2).TryDo(ctx, noWork),
			"several keys": r.client.Multi([]string{"a", "k"}).TryDo(ctx, noWork),
			"a wait":       fmt.Errorf("wrapped: %w", &dlock.Error{Err: r.client.Mutex("k").Do(ctx, noWork)}),
		}
		testenv.Equal(r, "calls before anybody asks", r.store.Calls(memtest.Inspect), 0)
		runtime.GC()
		for range 2 { // the answer stays
			for name, err := range refusals {
				holder := dlock.HolderOf(err)
				testenv.Equal(r, "the holder after "+name, holder.Identity+" "+holder.Labels["user"], "web-2 Li")
			}
			testenv.OK(r, lease.Unlock())
		}
	})
}

var errOfTheProgram = &dlock.Error{Op: "not on the heap"}

func TestHolderThatIsUnknownIsZero(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.rival.Mutex("k"))
		unanswered, freed := r.client.Mutex("k").TryDo(r.Context(), noWork), r.client.Mutex("k").TryDo(r.Context(), noWork)
		end := r.store.Memory.StartOutage()
		for _, err := range []error{nil, dlock.ErrBusy, errOfTheProgram, unanswered, r.client.Mutex("k").TryDo(r.Context(), noWork)} {
			testenv.Equal(r, "the holder", dlock.HolderOf(err).ID, "")
		}
		testenv.Equal(r, "warnings", r.log.Count("cannot tell who holds"), 1)
		end()
		testenv.OK(r, lease.Unlock())
		testenv.Equal(r, "the holder of a free lock", dlock.HolderOf(freed).ID, "")
	})
}

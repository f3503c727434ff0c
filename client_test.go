package dlock_test

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestNewRefusesBadSettings(t *testing.T) {
	for _, cfg := range []*dlock.Config{{TTL: 10}, {TTL: -time.Second}, {Identity: strings.Repeat("x", 1025)}} {
		_, err := dlock.New(dlockmem.New(), cfg)
		testenv.Is(t, err, dlock.ErrInvalid)
	}
	_, err := dlock.New(nil, nil)
	testenv.Is(t, err, dlock.ErrInvalid)
}

func TestShutdownLetsHoldersFinish(t *testing.T) {
	run(t, func(r *rig) {
		mutex := r.client.Mutex("k")
		lease, ctx := r.hold(r.Context(), mutex)
		waiter := r.enqueue(r.Context(), mutex)
		finished := make(chan error, 1)
		go func() { finished <- r.client.Shutdown(r.Context()) }()

		testenv.Is(r, waiter.Err(r), dlock.ErrClosed)
		testenv.Is(r, r.client.Mutex("other").Do(ctx, noWork), dlock.ErrClosed)
		pass(3 * ttl)
		testenv.OK(r, mutex.Do(ctx, noWork))
		testenv.Equal(r, "closes", r.store.Calls(memtest.Close), 0)

		testenv.OK(r, lease.Unlock())
		testenv.OK(r, <-finished)
		testenv.Equal(r, "closes", r.store.Calls(memtest.Close), 1)
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestShutdownThatRunsOutLeavesLeasesAlive(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("k"))
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		testenv.Is(r, r.client.Shutdown(ctx), context.DeadlineExceeded)
		pass(3 * ttl)
		testenv.OK(r, lease.Unlock())
	})
}

func TestCloseLosesLeasesAndLeavesThemToExpire(t *testing.T) {
	run(t, func(r *rig) {
		mutex := r.client.Mutex("k")
		lease, work := r.hold(r.Context(), mutex)
		waiter := r.enqueue(r.Context(), mutex)
		testenv.OK(r, r.client.Close())

		testenv.Is(r, context.Cause(work), dlock.ErrLost, dlock.ErrClosed)
		testenv.Is(r, waiter.Err(r), dlock.ErrClosed)
		testenv.IsNot(r, waiter.Err(r), dlock.ErrLost)
		testenv.Is(r, mutex.Do(r.Context(), noWork), dlock.ErrClosed)
		testenv.Is(r, lease.Unlock(), dlock.ErrLost)
		fakeclock.Wait()
		locktest.WantBusy(r, r.rival.Mutex("k"))

		pass(ttl)
		locktest.WantFree(r, r.rival.Mutex("k"))
		testenv.OK(r, r.client.Close())
		testenv.Equal(r, "closes", r.store.Calls(memtest.Close), 1)
	})
}

func TestPackageImportsOnlyTheStandardLibraryAndItsOwn(t *testing.T) {
	modules, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}").Output()
	testenv.OK(t, err)
	testenv.Equal(t, "modules", strings.Join(slices.Compact(strings.Fields(string(modules))), " "), "github.com/go-dlock/dlock")
}

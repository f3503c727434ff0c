package driverkit_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/testenv"
)

var errDenied = errors.New("denied")

// A lateDenial store queues a waiter, and fails it once a revocation is under way.
type lateDenial struct {
	*dlockmem.Backend
	revoking chan struct{}
}

func (s lateDenial) Claim(req driver.Request) (driver.Claim, error) {
	claim, err := s.Backend.Claim(req)
	if req.Wait {
		claim = deniedWaiter{claim, s.revoking}
	}
	return claim, err
}

func (s lateDenial) Revoke(ctx context.Context, _, _ string) error {
	close(s.revoking)
	<-ctx.Done()
	return driver.ErrUnavailable
}

type deniedWaiter struct {
	driver.Claim
	revoking <-chan struct{}
}

func (w deniedWaiter) Acquire(ctx context.Context) (driver.Grant, error) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		<-w.revoking
		cancel()
	}()
	_, _ = w.Claim.Acquire(ctx)
	return driver.Grant{}, errDenied
}

func TestRehearsalReportsTheFailureThatCutItShort(t *testing.T) {
	store := lateDenial{dlockmem.New(), make(chan struct{})}
	if _, err := driverkit.Rehearse(t.Context(), store, store, driverkit.RehearsalKey(), time.Minute); !errors.Is(err, errDenied) {
		t.Errorf("got %v, want the waiter's error", err)
	}
}

func TestRehearsalAndRaceFindAStoreThatDoesNotExclude(t *testing.T) {
	one, other := dlockmem.New(), dlockmem.New()
	_, err := driverkit.Rehearse(t.Context(), one, other, "k", time.Minute)
	testenv.Is(t, err, driverkit.ErrNotExclusive)
	testenv.Contains(t, err.Error(), "a writer entered")
	testenv.Is(t, driverkit.Race(t.Context(), [2]driver.Backend{one, other}, []string{"a", "b"}, time.Minute), driverkit.ErrNotExclusive)
	testenv.OK(t, driverkit.Race(t.Context(), [2]driver.Backend{one, one}, []string{"a", "b"}, time.Minute))
}

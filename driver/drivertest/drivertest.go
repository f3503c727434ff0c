// Package drivertest checks a backend against the contract in package driver.
// Every backend of dlock passes it.
package drivertest

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// Config describes the backend under test.
type Config struct {
	// NewStore returns an empty store that lasts for the given test.
	NewStore func(*testing.T) Store

	// Synctest runs each test on the fake clock of [testing/synctest], which
	// suits a backend that does no I/O.
	Synctest bool
}

// A Store is one store of locks, and a view of what it holds.
type Store struct {
	// Open returns a backend on the store, as another process would have. The
	// suite closes it.
	Open func() driver.Backend

	// Waiters returns how many claims are queued for key.
	Waiters func(key string) int

	// Locks returns how many keys the store keeps anything for.
	Locks func() int
}

// Run runs the suite. One of its tests counts goroutines, so t must not be parallel.
func Run(t *testing.T, cfg Config) {
	run := func(t *testing.T, test func(*suite)) {
		body := func(t *testing.T) { test(&suite{t, cfg.NewStore(t)}) }
		if cfg.Synctest {
			synctest.Test(t, body)
		} else {
			body(t)
		}
	}
	t.Run("CancelledCallsLeaveNothing", func(t *testing.T) { run(t, cancelledCallsLeaveNothing) })
	t.Run("ManyNamesLeaveNothing", func(t *testing.T) { run(t, manyNamesLeaveNothing) })
	for name, test := range map[string]func(*suite){
		"OneInsideAtATime":                   oneInsideAtATime,
		"SemaphoreAdmitsItsLimit":            semaphoreAdmitsItsLimit,
		"AnotherLimitConflicts":              anotherLimitConflicts,
		"AnyStringIsADistinctKey":            anyStringIsADistinctKey,
		"WorkOutlastsTheTTL":                 workOutlastsTheTTL,
		"ExpiredClaimLeavesItsSuccessorBe":   expiredClaimLeavesItsSuccessorBe,
		"EachHolderExpiresAlone":             eachHolderExpiresAlone,
		"DeadHoldersReturnTheirPermits":      deadHoldersReturnTheirPermits,
		"ReleaseWorksInAnyState":             releaseWorksInAnyState,
		"WaitersKeepTheirOrderForTenTTLs":    waitersKeepTheirOrderForTenTTLs,
		"WaiterBeatsALoopThatLocksAgain":     waiterBeatsALoopThatLocksAgain,
		"WaitingWriterHoldsBackLaterReaders": waitingWriterHoldsBackLaterReaders,
		"WaitThatRunsOutIsBusy":              waitThatRunsOutIsBusy,
		"OpposedMultisBothProgress":          opposedMultisBothProgress,
		"AgreesWithTheModel":                 agreesWithTheModel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, test)
		})
	}
}

const (
	// shortTTL is for tests that wait for expiry. It leaves a busy machine time to renew.
	shortTTL = time.Second

	// longTTL outlasts testenv.Patience even between renewals, so a test that
	// uses it cannot pass by way of expiry or polling.
	longTTL = 10 * time.Minute
)

type suite struct {
	*testing.T
	Store
}

func (s *suite) client(ttl time.Duration) *dlock.Client {
	return locktest.NewClient(s, s.Open(), dlock.Config{TTL: ttl})
}

func (s *suite) backend() driver.Backend {
	b := s.Open()
	s.Cleanup(func() { testenv.OK(s, b.Close()) })
	return b
}

// enqueue returns once a call to locker waits behind those already queued for key.
func (s *suite) enqueue(key string, locker *dlock.Locker) *locktest.Waiter {
	s.Helper()
	ahead := s.Waiters(key)
	w := locktest.Wait(s.Context(), locker)
	s.awaitWaiters(key, ahead+1)
	return w
}

func (s *suite) awaitWaiters(key string, n int) {
	s.Helper()
	testenv.Await(s, fmt.Sprintf("%d wait for %q", n, key), func() bool { return s.Waiters(key) == n })
}

func (s *suite) awaitEmpty() {
	s.Helper()
	testenv.Await(s, "the store is empty", func() bool { return s.Locks() == 0 })
}

// A claim is a driver.Claim that nobody renews unless the test does.
type claim struct {
	driver.Claim
	suite *suite
}

func (s *suite) claim(b driver.Backend, req driver.Request) claim {
	s.Helper()
	req.Identity, req.Logger = "drivertest", slog.New(slog.DiscardHandler)
	c, err := b.Claim(req)
	testenv.OK(s, err)
	return claim{c, s}
}

// hold returns a claim on a key that must admit it.
func (s *suite) hold(b driver.Backend, req driver.Request) (claim, driver.Grant) {
	s.Helper()
	c := s.claim(b, req)
	grant, err := c.Acquire(s.Context())
	testenv.OK(s, err)
	return c, grant
}

func (c claim) renew() error {
	result := make(chan error, 1)
	c.Renew(func(_ driver.Term, err error) { result <- err })
	return testenv.Receive(c.suite, result)
}

func (c claim) release() error {
	result := make(chan error, 1)
	c.Release(func(err error) { result <- err })
	return testenv.Receive(c.suite, result)
}

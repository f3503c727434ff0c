// Package drivertest checks a backend against the contract in package driver.
// Every backend of dlock passes it.
package drivertest

import (
	"cmp"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// Config describes the backend under test.
type Config struct {
	// NewStore returns an empty store that lasts for the given test.
	NewStore func(*testing.T) Store

	// Synctest runs each test on the fake clock of [testing/synctest], which
	// suits a backend that does no I/O. Before Go 1.25 it has no effect.
	Synctest bool

	// ShortTTL is for the tests that wait for an expiry. It must leave a busy
	// machine time to renew. The default is a second.
	ShortTTL time.Duration

	// NoQueue declares that waiters are not served in order of arrival. The
	// store then needs no Waiters.
	NoQueue bool

	// NoSemaphores declares that the backend refuses counted claims.
	NoSemaphores bool

	// NoOperations declares that the backend is not a [driver.Inspector], a
	// [driver.Revoker] and a [driver.Diagnoser].
	NoOperations bool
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

// Run runs the suite, with the tests of tickets if the backend is a [driver.Ticketer].
// One of its tests counts goroutines, so t must not be parallel.
func Run(t *testing.T, cfg Config) {
	cfg.ShortTTL = cmp.Or(cfg.ShortTTL, time.Second)
	run := func(t *testing.T, test func(*suite)) {
		body := func(t *testing.T) { test(&suite{t, cfg, cfg.NewStore(t)}) }
		if cfg.Synctest && fakeclock.Available {
			fakeclock.Test(t, body)
		} else {
			body(t)
		}
	}
	t.Run("CancelledCallsLeaveNothing", func(t *testing.T) { run(t, cancelledCallsLeaveNothing) })
	t.Run("ManyNamesLeaveNothing", func(t *testing.T) { run(t, manyNamesLeaveNothing) })
	for name, test := range cfg.parallelTests() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, test)
		})
	}
}

func (cfg Config) parallelTests() map[string]func(*suite) {
	tests := map[string]func(*suite){
		"OneInsideAtATime":                  oneInsideAtATime,
		"AnyStringIsADistinctKey":           anyStringIsADistinctKey,
		"WorkOutlastsTheTTL":                workOutlastsTheTTL,
		"ExpiredClaimLeavesItsSuccessorBe":  expiredClaimLeavesItsSuccessorBe,
		"EachHolderExpiresAlone":            eachHolderExpiresAlone,
		"ReleaseWorksInAnyState":            releaseWorksInAnyState,
		"WaitThatRunsOutIsBusy":             waitThatRunsOutIsBusy,
		"OpposedMultisBothProgress":         opposedMultisBothProgress,
		"ClockTokensKeepUpWithTheTime":      clockTokensKeepUpWithTheTime,
		"WaitersBeyondTheBoundAreRefused":   waitersBeyondTheBoundAreRefused,
		"ReservedTokensAreTheHoldersAlone":  reservedTokensAreTheHoldersAlone,
		"HandoffsExcludeAndTheirTokensRise": handoffsExcludeAndTheirTokensRise,
		"AgreesWithTheModel":                agreesWithTheModel,
	}
	if !cfg.NoQueue {
		tests["WaitersKeepTheirOrderForTenTTLs"] = waitersKeepTheirOrderForTenTTLs
		tests["WaiterBeatsALoopThatLocksAgain"] = waiterBeatsALoopThatLocksAgain
		tests["WaitingWriterHoldsBackLaterReaders"] = waitingWriterHoldsBackLaterReaders
	}
	if !cfg.NoOperations {
		tests["InspectShowsClaimsInOrder"] = inspectShowsClaimsInOrder
		tests["ListIsPagedByPrefix"] = listIsPagedByPrefix
		tests["RevokedHolderHearsAtOnceAndKeepsTheKey"] = revokedHolderHearsAtOnceAndKeepsTheKey
		tests["RevokedClaimRunsOutWhateverItDoes"] = revokedClaimRunsOutWhateverItDoes
		tests["RevokeNamesOneClaim"] = revokeNamesOneClaim
		tests["DiagnosisFindsNoDanger"] = diagnosisFindsNoDanger
	}
	if !cfg.NoOperations && !cfg.NoQueue {
		tests["LastToJoinACycleIsItsOneVictim"] = lastToJoinACycleIsItsOneVictim
	}
	for name, test := range ticketTests {
		tests[name] = func(s *suite) { s.withTickets(test) }
	}
	if cfg.NoSemaphores {
		tests["SemaphoreIsRefused"] = semaphoreIsRefused
	} else {
		tests["SemaphoreAdmitsItsLimit"] = semaphoreAdmitsItsLimit
		tests["AnotherLimitConflicts"] = anotherLimitConflicts
		tests["DeadHoldersReturnTheirPermits"] = deadHoldersReturnTheirPermits
	}
	return tests
}

// longTTL outlasts testenv.Patience even between renewals, so a test that uses
// it cannot pass by way of expiry or polling.
const longTTL = 10 * time.Minute

type suite struct {
	*testing.T
	Config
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
	if s.NoQueue {
		return locktest.Wait(s.Context(), locker)
	}
	ahead := s.Waiters(key)
	w := locktest.Wait(s.Context(), locker)
	s.awaitWaiters(key, ahead+1)
	return w
}

func (s *suite) awaitWaiters(key string, n int) {
	s.Helper()
	testenv.Await(s, fmt.Sprintf("%d wait for %q", n, key), func() bool { return s.NoQueue || s.Waiters(key) == n })
}

// permits returns a semaphore or, from a backend that has none, a mutex.
func (s *suite) permits(client *dlock.Client, key string, limit int) *dlock.Locker {
	if s.NoSemaphores {
		return client.Mutex(key)
	}
	return client.Semaphore(key, limit)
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

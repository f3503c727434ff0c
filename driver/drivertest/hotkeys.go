package drivertest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func waitersBeyondTheBoundAreRefused(s *suite) {
	const bound, callers = 3, 10
	holder := locktest.Take(s, s.client(longTTL).Mutex("k", dlock.WithMaxWaiters(1)))
	clients := []*dlock.Client{s.client(longTTL)}
	if !s.NoQueue {
		clients = append(clients, s.client(longTTL))
	}
	results := make(chan error)
	for i := range callers {
		go func() {
			results <- clients[i%len(clients)].Mutex("k", dlock.WithMaxWaiters(bound)).Do(s.Context(), func(context.Context) error { return nil })
		}()
	}
	for range callers - bound {
		testenv.Is(s, testenv.Receive(s, results), driver.ErrTooManyWaiters)
	}
	s.awaitWaiters("k", bound)
	testenv.OK(s, holder.Unlock())
	for range bound {
		testenv.OK(s, testenv.Receive(s, results))
	}
	s.awaitEmpty()
}

func reservedTokensAreTheHoldersAlone(s *suite) {
	b := s.backend()
	c, grant := s.hold(b, driver.Request{Key: "k", TTL: longTTL})
	reserver, reserves := c.Claim.(driver.Reserver)
	if !reserves {
		s.Skip("its claims are not Reservers")
	}
	var reserved int64
	reserve := func() error {
		result := make(chan error, 1)
		reserver.Reserve(func(token int64, err error) {
			reserved = token
			result <- err
		})
		return testenv.Receive(s, result)
	}
	testenv.OK(s, reserve())
	highest := reserved
	testenv.Equal(s, "it is above the claim's", highest > grant.Token, true)
	testenv.OK(s, c.renew())
	if !s.NoOperations {
		locktest.Revoke(s, s.client(longTTL), "k")
		testenv.Await(s, "the reservation is refused", func() bool { return reserve() != nil })
		testenv.Is(s, reserve(), driver.ErrRevoked)
	}
	testenv.OK(s, c.release())

	next := locktest.Wait(s.Context(), s.client(longTTL).Mutex("k")).Lease(s)
	testenv.Equal(s, "the next grant's is higher", next.Token() > highest, true)
	testenv.Is(s, reserve(), driver.ErrLost)
}

func handoffsExcludeAndTheirTokensRise(s *suite) {
	room := locktest.Room{Capacity: 1}
	var latest atomic.Int64
	var callers parallel.Group
	for _, opts := range [][]dlock.Option{
		{dlock.WithLocalHandoff(10 * time.Millisecond)},
		{dlock.WithLocalHandoff(time.Minute), dlock.WithAsyncUnlock()},
		{dlock.WithAsyncUnlock()},
	} {
		mutex := s.client(longTTL).Mutex("k", opts...)
		for range 3 {
			callers.Go(func() {
				for range 10 {
					lease, err := mutex.Lock(s.Context())
					if err != nil {
						s.Error(err)
						return
					}
					leave := room.Enter(s)
					if earlier := latest.Swap(lease.Token()); lease.Token() <= earlier {
						s.Errorf("token %d follows %d", lease.Token(), earlier)
					}
					time.Sleep(time.Millisecond)
					leave()
					if err := lease.Unlock(); err != nil {
						s.Error(err)
					}
				}
			})
		}
	}
	callers.Wait()
	s.awaitEmpty()
}

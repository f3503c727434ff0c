// Package redlock keeps claims on a majority of independent Redis servers.
package redlock

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/crowd"
)

// A Redlock is a [driver.Backend], a [driver.Inspector], a [driver.Revoker] and a [driver.Ticketer].
type Redlock struct {
	Members  []*Member
	Majority int

	backend *transport.Backend
	waiters waiters
	crowds  crowd.Limiter

	runIDs    sync.Map              // to the member's index
	duplicate atomic.Pointer[error] // set once two members turn out to be one server
	heardAll  atomic.Bool           // every server has had its chance to give its run_id
}

// New returns a Redlock on servers, without any I/O.
func New(backend *transport.Backend, servers []redis.UniversalClient) (*Redlock, error) {
	if len(servers) < 3 || len(servers) > protocol.MaxMembers {
		return nil, store.Invalid("Redlock needs from 3 to %d servers, not %d", protocol.MaxMembers, len(servers))
	}
	r := &Redlock{Majority: len(servers)/2 + 1, backend: backend, crowds: crowd.Limiter{Size: maxRivals}}
	addresses := make(map[string]int)
	for i, rdb := range servers {
		m, err := newMember(backend, i, rdb, func(runID string) error { return r.identify(i, runID) })
		if err != nil {
			return nil, err
		}
		addr, fixed := m.Server.Addr()
		if first, seen := addresses[addr]; seen && fixed {
			return nil, sameServer(first, i)
		}
		addresses[addr] = i
		r.Members = append(r.Members, m)
	}
	return r, nil
}

func (r *Redlock) identify(member int, runID string) error {
	first, _ := r.runIDs.LoadOrStore(runID, member)
	if first == member {
		return nil
	}
	err := sameServer(first.(int), member)
	r.duplicate.Store(&err)
	return err
}

func sameServer(i, j int) error {
	return store.Invalid("servers %d and %d of the Redlock are the same one", min(i, j)+1, max(i, j)+1)
}

// Claim implements [driver.Backend].
func (r *Redlock) Claim(req driver.Request) (driver.Claim, error) {
	if err := r.backend.Check(&req); err != nil {
		return nil, err
	}
	if duplicate := r.duplicate.Load(); duplicate != nil {
		return nil, *duplicate
	}
	if req.Mode == driver.Counted {
		return nil, fmt.Errorf("%w: Redlock has no semaphores, since majorities cannot enforce a limit", errors.ErrUnsupported)
	}
	return &claim{redlock: r, req: req}, nil
}

// Close gives the slower servers a moment to confirm the releases that a
// majority already has.
func (r *Redlock) Close() error {
	began := time.Now()
	for _, m := range r.Members {
		for m.releasing.Load() > 0 && m.timeToAnswer(time.Now()) > 0 && time.Since(began) < transport.CallTimeout {
			time.Sleep(time.Millisecond)
		}
	}
	r.backend.Close()
	return nil
}

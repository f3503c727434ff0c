package redlock

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A Member is one of a Redlock's servers. It times its calls, to tell a server
// that is silent from one that is only far away.
type Member struct {
	*store.Store
	Server  *transport.Server
	MinWait time.Duration // for an answer that the others have made unnecessary

	index     int
	releasing atomic.Int64 // releases that are under way
	uses      sync.Map     // by a ticket's user: a channel that is closed once its calls so far have returned

	mu          sync.Mutex
	silentSince time.Time     // the start of the first call since the latest answer
	roundTrip   time.Duration // of that answer
}

func newMember(backend *transport.Backend, index int, rdb redis.UniversalClient, identify func(runID string) error) (*Member, error) {
	m := &Member{MinWait: store.MinWait, index: index}
	s, err := store.New(backend, rdb, transport.Hooks{Identify: identify, Calling: m.calling, Answered: m.answered})
	if err != nil {
		return nil, err
	}
	one, isOne := s.Router.(store.OneServer)
	if !isOne {
		return nil, fmt.Errorf("dlockredis: %w: a Cluster cannot be one of Redlock's servers", errors.ErrUnsupported)
	}
	m.Store, m.Server = s, one.Server
	return m, nil
}

func (m *Member) calling(began time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silentSince.IsZero() {
		m.silentSince = began
	}
}

func (m *Member) answered(began time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.silentSince, m.roundTrip = time.Time{}, time.Since(began)
}

// timeToAnswer returns how much longer to wait for an op that was submitted
// then. It is not positive if the server has already been silent for too long.
func (m *Member) timeToAnswer(submitted time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.silentSince.IsZero() && m.silentSince.Before(submitted) {
		submitted = m.silentSince
	}
	return max(m.MinWait, 3*m.roundTrip) - time.Since(submitted)
}

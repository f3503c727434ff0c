package transport

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
)

// Settings are those of dlockredis.Config, once they have been checked.
type Settings struct {
	Prefix       string   // empty for none
	Endpoint     Endpoint // empty to find out
	Replicas     int
	RestartGrace time.Duration
}

// A Backend is what all the servers of one backend share.
type Backend struct {
	Settings
	Recorder *protocol.Recorder
	Life     context.Context // ends on Close

	end        func()
	background atomic.Int32 // goroutines
	tokenLead  atomic.Int64 // how many µs the latest token was ahead of our clock

	evictionWarning, replicationWarning sync.Once
}

// NewBackend returns the backend of a new client.
func NewBackend(settings Settings) *Backend {
	b := &Backend{Settings: settings, Recorder: protocol.NewRecorder()}
	b.Life, b.end = context.WithCancel(context.Background())
	return b
}

// inBackground runs work, which no caller waits for, on a goroutine of its own.
func (b *Backend) inBackground(work func()) {
	b.background.Add(1)
	go func() {
		defer b.background.Add(-1)
		work()
	}()
}

// Close gives the work in the background a moment to end. The application may
// close its client next, and go-redis 9.7 then leaks a connection that is being dialled.
func (b *Backend) Close() {
	b.end()
	for began := time.Now(); b.background.Load() > 0 && time.Since(began) < 100*time.Millisecond; {
		time.Sleep(time.Millisecond)
	}
}

// Check returns why the backend cannot serve req, if it cannot.
func (b *Backend) Check(req *driver.Request) error {
	switch {
	case b.Life.Err() != nil:
		return driver.ErrClosed
	case b.RestartGrace > 0 && req.TTL > b.RestartGrace:
		return fmt.Errorf("%w: a TTL of %v would outlast the restart grace of %v", driver.ErrInvalid, req.TTL, b.RestartGrace)
	default:
		return nil
	}
}

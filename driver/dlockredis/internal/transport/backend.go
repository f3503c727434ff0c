package transport

import (
	"context"
	"fmt"
	"sync"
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
	Close    func()

	evictionWarning, replicationWarning sync.Once
}

// NewBackend returns the backend of a new client.
func NewBackend(settings Settings) *Backend {
	b := &Backend{Settings: settings, Recorder: protocol.NewRecorder()}
	b.Life, b.Close = context.WithCancel(context.Background())
	return b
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

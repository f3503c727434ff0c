package store

import (
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A call that may not wait gives up after this many faults, or this long.
const (
	maxTryFaults = 3
	MaxTryTime   = transport.CallTimeout + transport.CallTimeout/4
)

// mayTryAgain reports whether a call that may not wait goes on after a temporary fault.
func mayTryAgain(why error, faults int, began time.Time) bool {
	slotMoves := transport.IsSlotMoving(why) // that is no outage, and soon over
	return (faults < maxTryFaults || slotMoves) && time.Since(began) < MaxTryTime
}

// RetryPause returns how long to wait after so many faults in a row.
func RetryPause(faults int) time.Duration {
	return min(5*time.Millisecond<<min(faults-1, 10), 500*time.Millisecond)
}

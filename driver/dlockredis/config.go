package dlockredis

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// Config holds a backend's settings. Give every client the same.
type Config struct {
	// Prefix goes before each lock's key to make its Redis key. The default is
	// "lock:". It must not overlap "dlock:", which begins the backend's own keys.
	Prefix string

	// NoPrefix makes each lock's Redis key the lock's key itself.
	NoPrefix bool

	// Replicas is how many replicas must acknowledge a grant or a renewal before
	// it counts. With fewer, the store is unavailable. A lock survives a failover
	// only if this covers every replica that can be promoted.
	Replicas int

	// RestartGrace is how long after it starts a server grants nothing, so that
	// the leases it has forgotten are over. A longer TTL is invalid. It needs
	// the INFO command.
	RestartGrace time.Duration
}

// settings is a Config that has been checked, and what all its servers share.
type settings struct {
	Config // with Prefix resolved
	warnings
}

func newSettings(cfg *Config) (*settings, error) {
	s := &settings{Config: *cmp.Or(cfg, &Config{})}
	if !s.NoPrefix {
		s.Prefix = cmp.Or(s.Prefix, "lock:")
	}
	switch {
	case s.NoPrefix && s.Prefix != "":
		return nil, invalid("Prefix and NoPrefix are both set")
	case !s.NoPrefix && (strings.HasPrefix(s.Prefix, ownPrefix) || strings.HasPrefix(ownPrefix, s.Prefix)):
		return nil, invalid("the prefix %q overlaps the reserved %q", s.Prefix, ownPrefix)
	case s.Replicas < 0:
		return nil, invalid("a number of replicas of %d is negative", s.Replicas)
	case s.RestartGrace != 0 && s.RestartGrace < 100*time.Millisecond:
		return nil, invalid("a restart grace of %v is shorter than any TTL; is its unit missing?", s.RestartGrace)
	}
	return s, nil
}

func (s *settings) checkTTL(ttl time.Duration) error {
	if s.RestartGrace > 0 && ttl > s.RestartGrace {
		return fmt.Errorf("%w: a TTL of %v would outlast the restart grace of %v", driver.ErrInvalid, ttl, s.RestartGrace)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("dlockredis: %w: %s", driver.ErrInvalid, fmt.Sprintf(format, args...))
}

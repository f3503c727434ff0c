package dlockredis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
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

	// Endpoint says what stands behind the client's address. By default the backend
	// finds out at first use, and again after a reconnection.
	Endpoint Endpoint
}

// An Endpoint is what stands behind one address, which decides how locks share calls.
type Endpoint string

// The kinds of endpoint.
const (
	// EndpointSingle is one server that has all the keys. Many locks share a
	// script, so stating it of a proxy for several grants locks twice.
	EndpointSingle Endpoint = "single"

	// EndpointProxy sends a script to the server of its first key, as Envoy and Codis do.
	EndpointProxy Endpoint = "proxy"

	// EndpointSlots refuses a script whose keys are in several Cluster slots.
	EndpointSlots Endpoint = "slots"
)

// settings checks cfg, which may be nil, and resolves its defaults.
func (cfg *Config) settings() (transport.Settings, error) {
	c := *cmp.Or(cfg, &Config{})
	if !c.NoPrefix {
		c.Prefix = cmp.Or(c.Prefix, "lock:")
	}
	var err error
	switch {
	case c.NoPrefix && c.Prefix != "":
		err = store.Invalid("Prefix and NoPrefix are both set")
	case !c.NoPrefix && (strings.HasPrefix(c.Prefix, protocol.OwnPrefix) || strings.HasPrefix(protocol.OwnPrefix, c.Prefix)): //nolint:gocritic // either may be the longer
		err = store.Invalid("the prefix %q overlaps the reserved %q", c.Prefix, protocol.OwnPrefix)
	case !slices.Contains([]Endpoint{"", EndpointSingle, EndpointProxy, EndpointSlots}, c.Endpoint):
		err = store.Invalid("the endpoint %.40q is not single, proxy or slots", c.Endpoint)
	case c.Replicas < 0:
		err = store.Invalid("a number of replicas of %d is negative", c.Replicas)
	case c.RestartGrace != 0 && c.RestartGrace < 100*time.Millisecond:
		err = store.Invalid("a restart grace of %v is shorter than any TTL; is its unit missing?", c.RestartGrace)
	}
	return transport.Settings{Prefix: c.Prefix, Endpoint: transport.Endpoint(c.Endpoint), Replicas: c.Replicas, RestartGrace: c.RestartGrace}, err
}

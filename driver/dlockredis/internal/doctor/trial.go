package doctor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// The trials use clients of their own, since the real one gives its warnings and
// its messages to whoever claims first.

const trialTTL = 10 * time.Second

// keysOnServer returns none if the prefix has a hash tag for another server.
func (d *diagnosis) keysOnServer(ctx context.Context, n int) (keys []string) {
	for misses := 0; len(keys) < n && misses < 4*protocol.Slots; misses++ {
		key := driverkit.RehearsalKey()
		if primary, err := d.store.Router.PrimaryOf(ctx, d.store.Backend.Prefix+key); err != nil || primary == d.server {
			keys, misses = append(keys, key), 0
		}
	}
	return keys
}

// rehearse reports whether locks work and exclude.
func (d *diagnosis) rehearse(ctx context.Context) error {
	settings := d.store.Backend.Settings
	holder, rival, ttl := d.store.NewClient(settings), d.store.NewClient(settings), cmp.Or(settings.RestartGrace, trialTTL)
	defer holder.Close()
	defer rival.Close()
	handOver, err := driverkit.Rehearse(ctx, holder, rival, d.keys[0], ttl)
	if err == nil {
		err = cmp.Or(driverkit.Race(ctx, [2]driver.Backend{holder, rival}, d.keys[1:], ttl), d.compareConnections())
	}
	if err == nil {
		d.Rehearsed(handOver, driverkit.RacedKeys)
	}
	return err
}

// compareConnections finds a load balancer that gives each connection another server.
func (d *diagnosis) compareConnections() error {
	ctx, key := d.server.Deadline.Context(), d.store.Backend.Prefix+d.keys[0]
	return rediscall.Safely(func() error {
		var conns []*redis.Conn
		for range min(4, d.server.Client.Options().PoolSize) {
			conn := d.server.Client.Conn()
			defer conn.Close()
			conns = append(conns, conn)
		}
		for _, other := range conns[1:] {
			if conns[0].Eval(ctx, protocol.MarkOne, []string{key}, transport.CallTimeout.Milliseconds()).Err() != nil {
				break // the rehearsal has shown what fails
			}
			if found, err := other.Eval(ctx, protocol.TakeMark, []string{key}).Int(); err == nil && found == 0 {
				return errors.Join(driverkit.ErrNotExclusive, errors.New("connections to this address reach different servers"))
			}
		}
		return nil
	})
}

// tryWith takes a lock under other settings, before they are advised.
func (d *diagnosis) tryWith(ctx context.Context, change func(*transport.Settings)) error {
	if len(d.keys) == 0 {
		return errors.New("no lock's key falls in this server's slots")
	}
	settings := d.store.Backend.Settings
	change(&settings)
	client := d.store.NewClient(settings)
	defer client.Close()
	return driverkit.TryOnce(ctx, client, d.keys[0], cmp.Or(settings.RestartGrace, trialTTL))
}

// checkListing finds a proxy that refuses SCAN, or passes it to only one of its servers.
func (d *diagnosis) checkListing(ctx context.Context) {
	holder := d.store.NewClient(d.store.Backend.Settings)
	defer holder.Close()
	fix := message.New("fix-listing", "locks work, but dlock ls and the console cannot show them all; use dlock inspect on one key")
	switch missing, err := driverkit.Unlisted(ctx, holder, d.keys[:16], cmp.Or(d.store.Backend.RestartGrace, trialTTL)); {
	case err != nil:
		d.Warn("listing", message.New("fails", "it fails: {cause}", err), fix)
	case missing > 0:
		d.Warn("listing", message.New("partial-scan", "SCAN leaves out some of the locks"), fix)
	}
}

var endpoints = map[transport.Endpoint]message.Message{
	transport.Single:  message.New("endpoint-single", "one server has all the keys, so many locks share a script"),
	transport.Proxy:   message.New("endpoint-proxy", "it is taken for a proxy that routes by the first key, so each lock has a script of its own, and waiters poll"),
	transport.Slots:   message.New("endpoint-slots", "it enforces Cluster slots, so each lock has a script of its own, and waiters poll"),
	transport.Cluster: message.New("endpoint-cluster", "it is a server of a Cluster, so each lock has a script of its own"),
}

func (d *diagnosis) describeEndpoint(ctx context.Context) {
	near := protocol.KeysOf(d.store.Backend.Prefix + d.keys[0])
	p, failure := d.server.Profile(&near)
	if failure != nil {
		return
	}
	d.OK("endpoint", endpoints[p.Endpoint])
	if p.HookPrefix != "" {
		d.OK("endpoint", message.New("hook", "a go-redis hook puts {prefix} before each key, so every client needs that hook", p.HookPrefix))
	}
	if p.Endpoint == transport.Proxy || p.Endpoint == transport.Slots {
		d.checkListing(ctx)
	}
}

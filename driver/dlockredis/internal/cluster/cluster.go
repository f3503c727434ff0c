// Package cluster routes each op to the primary of its slot in a Redis Cluster.
//
// Go-redis keeps the map of slots, but this package follows redirections itself:
// go-redis would send WAIT to any server, and hold one server's ops up behind another's.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// maxHops bounds how often an op is forwarded while the Cluster's servers disagree.
const maxHops = 8

// A Router sends the ops of one backend.
type Router struct {
	backend *transport.Backend
	rdb     *redis.ClusterClient

	servers servers

	mapped   atomic.Bool    // go-redis has a map of the slots, so asking it does no I/O
	lookups  transport.Lane // for ops whose routing may need I/O
	deadline transport.SharedDeadline
}

// New returns a router, without any I/O.
func New(backend *transport.Backend, rdb *redis.ClusterClient) *Router {
	r := &Router{backend: backend, rdb: rdb}
	r.servers.router = r
	r.lookups = transport.NewLane(backend.Life, r.lookUp, false)
	return r
}

// Submit queues o and returns at once.
func (r *Router) Submit(o *transport.Op) {
	if r.mapped.Load() {
		if primary, err := r.PrimaryOf(r.backend.Life, o.Keys.Lock); err == nil {
			primary.Submit(o)
			return
		}
	}
	r.lookups.Submit(o)
}

// PrimaryOf returns the server that has a Redis key.
func (r *Router) PrimaryOf(ctx context.Context, key string) (*transport.Server, error) {
	var primary *redis.Client
	err := rediscall.Safely(func() (err error) {
		primary, err = r.rdb.MasterForKey(ctx, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.servers.of(primary), nil
}

// Primaries returns the servers that have slots.
func (r *Router) Primaries(ctx context.Context) (servers []*transport.Server, err error) {
	var mu sync.Mutex
	err = r.rdb.ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		servers = append(servers, r.servers.of(primary))
		return nil
	})
	if err == nil && len(servers) == 0 {
		err = errors.New("no server of the Cluster has any slots")
	}
	return servers, err
}

// PoolStats covers the servers that the router has used, without any I/O.
func (r *Router) PoolStats() driver.PoolStats { return r.servers.poolStats() }

// lookUp finds the server for each of ops, loading the map if need be.
func (r *Router) lookUp(ops []*transport.Op) {
	ctx := r.deadline.Context()
	var failure *transport.Fault
	for _, o := range ops {
		if failure == nil || r.mapped.Load() { // a map that failed to load is not asked for twice
			primary, err := r.PrimaryOf(ctx, o.Keys.Lock)
			if err == nil {
				r.mapped.Store(true)
				o.Forward(primary, false)
				continue
			}
			r.rdb.ReloadState(ctx)
			failure = transport.CallFault(err)
			failure.Fate = driverkit.NeverRan
		}
		o.Fault = failure
	}
}

// redirect handles the failure of a call to from. It forwards ops if they were
// redirected, and has the map read again, since their primary may have changed.
func (r *Router) redirect(from *transport.Server, ops []*transport.Op, failure *transport.Fault) {
	moved, ask := redis.HasErrorPrefix(failure.Cause, "MOVED "), redis.HasErrorPrefix(failure.Cause, "ASK ")
	if !ask {
		r.rdb.ReloadState(r.backend.Life)
	}
	var target *transport.Server
	if moved || ask {
		target = r.servers.at(targetOf(failure.Cause, from), from)
		failure = transport.NewFault(fmt.Errorf("the Cluster keeps redirecting: %w", failure.Cause), driverkit.NeverRan, true)
	} else if errors.Is(failure.Cause, redis.ErrClosed) && r.isRetired(from, ops[0].Keys.Lock) {
		failure = transport.NewFault(failure.Cause, driverkit.NeverRan, true)
	}
	for _, o := range ops {
		if target != nil && o.Hops() < maxHops {
			o.Forward(target, ask)
		} else {
			o.Fault = failure
		}
	}
}

// isRetired reports whether go-redis has replaced the client that had key.
func (r *Router) isRetired(server *transport.Server, key string) bool {
	primary, err := r.PrimaryOf(r.backend.Life, key)
	return err == nil && primary != server
}

// targetOf returns the address in "MOVED <slot> <host>:<port>", or in ASK. An
// IPv6 host comes without brackets. The host is empty if the Cluster does not
// know its own names, which means the host of the server that answered.
func targetOf(redirection error, from *transport.Server) string {
	text := redirection.Error()
	addr := text[strings.LastIndex(text, " ")+1:]
	colon := max(strings.LastIndex(addr, ":"), 0)
	fromHost, _, _ := net.SplitHostPort(from.Client.Options().Addr)
	return net.JoinHostPort(cmp.Or(strings.Trim(addr[:colon], "[]"), fromHost), strings.TrimPrefix(addr[colon:], ":"))
}

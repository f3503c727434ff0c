package dlockredis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// maxHops bounds how often an op is passed on while the Cluster's nodes disagree.
const maxHops = 8

// A cluster routes each op to the primary of its slot. go-redis keeps the map,
// but we follow redirections ourselves: its client would send WAIT to any node,
// and hold one node's ops up behind another's.
type cluster struct {
	life     context.Context
	rdb      *redis.ClusterClient
	settings *settings

	nodes    sync.Map    // *redis.Client to *node
	mapped   atomic.Bool // go-redis has a map of the slots, so asking it does no I/O
	lookups  *lane       // for ops whose routing may need I/O
	deadline sharedDeadline
}

func newCluster(life context.Context, rdb *redis.ClusterClient, s *settings) *cluster {
	c := &cluster{life: life, rdb: rdb, settings: s}
	c.lookups = newLane(life, c.lookUp, false)
	return c
}

func (c *cluster) submit(o *op) {
	if c.mapped.Load() {
		if primary, err := c.rdb.MasterForKey(c.life, o.claim.key); err == nil {
			c.nodeOf(primary).submit(o)
			return
		}
	}
	c.lookups.submit(o)
}

func (c *cluster) nodeOf(primary *redis.Client) *node {
	n, known := c.nodes.Load(primary)
	if !known {
		n, _ = c.nodes.LoadOrStore(primary, newNode(c.life, primary, c.settings, c))
	}
	return n.(*node)
}

// lookUp finds the node for each of ops.
func (c *cluster) lookUp(ops []*op) {
	ctx := c.deadline.context()
	var primaries map[string]*redis.Client
	var failure *fault
	for _, o := range ops {
		if o.redirect != "" && primaries == nil {
			primaries = c.reloadPrimaries(ctx)
		}
		primary := primaries[o.redirect]
		if primary == nil && (failure == nil || c.mapped.Load()) { // a map that failed to load is not asked for twice
			var err error
			if primary, err = c.rdb.MasterForKey(ctx, o.claim.key); err != nil {
				c.rdb.ReloadState(ctx)
				failure = callFault(err)
				failure.fate = neverRan
			}
			o.asking = false
		}
		if primary == nil {
			o.fault = failure
			continue
		}
		c.mapped.Store(true)
		o.next = c.nodeOf(primary)
	}
}

// reloadPrimaries returns the primaries by address, or none if it cannot.
func (c *cluster) reloadPrimaries(ctx context.Context) map[string]*redis.Client {
	var mu sync.Mutex
	primaries := make(map[string]*redis.Client)
	_ = c.rdb.ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		primaries[primary.Options().Addr] = primary
		return nil
	})
	return primaries
}

// fail handles a call's failure: it passes ops on if they were redirected, and
// otherwise has the map read again, since their primary may be gone.
func (c *cluster) fail(ops []*op, failure *fault) {
	movedTo, moved := redis.IsMovedError(failure.cause)
	askTo, ask := redis.IsAskError(failure.cause)
	switch {
	case moved || ask:
		failure = newFault(fmt.Errorf("the Cluster keeps redirecting: %w", failure.cause), neverRan, true)
	case errors.Is(failure.cause, redis.ErrClosed): // go-redis has retired the node
		failure = newFault(failure.cause, neverRan, true)
	default:
		c.rdb.ReloadState(c.life)
	}
	for _, o := range ops {
		if (moved || ask) && o.hops < maxHops {
			o.next, o.redirect, o.asking = c.lookups, movedTo+askTo, ask
		} else {
			o.fault = failure
		}
	}
}

// groupBySlot returns the ops that can share a script call. A renewal goes
// alone: while a slot moves, a call on several keys is refused.
func groupBySlot(ops []*op) [][]*op {
	groups := make([][]*op, 0, len(ops))
	bySlot := make(map[uint16]int, len(ops))
	for i, o := range ops {
		shares := o.verb != verbRenew && !o.asking
		if group, found := bySlot[o.claim.slot]; found && shares {
			groups[group] = append(groups[group], o)
			continue
		}
		if shares {
			bySlot[o.claim.slot] = len(groups)
		}
		groups = append(groups, ops[i:i+1:i+1])
	}
	return groups
}

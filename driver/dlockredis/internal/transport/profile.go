package transport

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
)

// An Endpoint is what stands behind an address. See dlockredis.Endpoint.
type Endpoint string

// The kinds of endpoint.
const (
	Single  Endpoint = "single"
	Proxy   Endpoint = "proxy"
	Slots   Endpoint = "slots"
	Cluster Endpoint = "cluster" // one server of a Cluster, by its own address
)

// A Profile is what a check of a server has found.
type Profile struct {
	Endpoint   Endpoint
	Dialect    protocol.Dialect
	HookPrefix string // that a go-redis hook puts before each key
	Info       Info   // empty if the server refuses INFO

	// TrustsMessages is false if a message may come from a primary that has been
	// deposed, or precede the replicas' acknowledgement. It then only prompts a poll.
	TrustsMessages bool

	connections connections // before the check
	warned      atomic.Bool
}

// DeliversMessages is false behind a proxy, where a grant may be published on
// another server than the one that has the subscription.
func (p *Profile) DeliversMessages() bool { return p.Endpoint == Single || p.Endpoint == Cluster }

// Profile returns what is known of the server, and checks it first if nothing
// is. near is a lock that the server has, which only a Cluster's needs.
func (s *Server) Profile(near *protocol.Keys) (*Profile, *Fault) {
	if p := s.profile.Load(); p != nil {
		return p, nil
	}
	return s.check(near)
}

// verify runs after a call. Go-redis reconnects without a word, and the address
// may by then lead to another kind of endpoint, where a call on many locks puts
// them on the wrong server. So such a call counts only once a new check agrees.
// A call on one lock is safe anywhere.
func (s *Server) verify(used *Profile, ops []*Op, manyLocks bool) {
	now, refused := s.connections(), ops[0].Fault != nil && isCrossSlot(ops[0].Fault.Cause)
	if !refused && (now == used.connections || !manyLocks || !slices.ContainsFunc(ops, (*Op).mayBeMisplaced)) {
		if now.closed != used.connections.closed && s.profile.Load() == used {
			s.recheck(now, ops[0].Keys) // nothing waits for it
		}
		return
	}
	current, failure := s.profile.Load(), (*Fault)(nil)
	if current == nil || current == used || current.connections != now {
		r := s.recheck(now, ops[0].Keys)
		<-r.done
		current, failure = r.profile, r.failure
	}
	if failure == nil && current.Endpoint != used.Endpoint {
		failure = faultEndpointChanged
	}
	for _, o := range ops {
		if failure != nil && (refused || o.mayBeMisplaced()) {
			o.doubt(failure)
		}
	}
}

// A recheck is shared by the calls that have seen the same connections.
type recheck struct {
	after   connections
	done    chan struct{}
	profile *Profile
	failure *Fault
}

func (s *Server) recheck(after connections, near *protocol.Keys) *recheck {
	running := s.rechecking.Load()
	if running != nil && running.after == after {
		return running
	}
	r := &recheck{after: after, done: make(chan struct{})}
	s.rechecking.Store(r)
	s.backend.inBackground(func() {
		r.profile, r.failure = s.check(near)
		s.rechecking.CompareAndSwap(r, nil)
		close(r.done)
	})
	return r
}

// Info is a server's answer to INFO.
type Info struct{ *redis.InfoCmd }

// Number returns 0 for an item that is missing.
func (i Info) Number(section, item string) int64 {
	n, _ := strconv.ParseInt(i.Item(section, item), 10, 64)
	return n
}

// Info asks the server about itself.
func (s *Server) Info() (Info, error) {
	cmd := redis.NewInfoCmd(context.Background(), "info")
	return Info{cmd}, s.Process(cmd)
}

// warn tells of what could break a lock, once for all the backend's servers.
func (b *Backend) warn(log *slog.Logger, p *Profile) {
	if log == nil || p.warned.Load() {
		return
	}
	p.warned.Store(true)
	if policy := p.Info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		b.evictionWarning.Do(func() {
			log.Warn("dlock: Redis may evict a held lock when memory is short; set maxmemory-policy to noeviction",
				"maxmemory-policy", policy)
		})
	}
	if attached := p.Info.Number("Replication", "connected_slaves"); attached > int64(b.Replicas) {
		b.replicationWarning.Do(func() {
			log.Warn("dlock: a failover to a replica that has not acknowledged a lock could grant it twice; "+
				"fence your writes, or ask dlock doctor whether Replicas (replicas= in a URL) works here", "attached", attached, "replicas", b.Replicas)
		})
	}
}

package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// SweepEvery is how often a router drops the servers that it no longer needs.
var SweepEvery = 10 * time.Second

// servers keeps a transport.Server for each of go-redis's own clients, and for
// each target of a redirection. A managed Cluster replaces its nodes as a matter
// of course, so those that have left are dropped.
type servers struct {
	router *Router

	mu       sync.Mutex
	byClient map[*redis.Client]*transport.Server
	targets  map[string]*target // by address
	dropped  driver.PoolStats   // so that the totals never fall
}

type target struct {
	*transport.Server
	used  bool // since the latest sweep
	close func()
}

func (s *servers) of(primary *redis.Client) *transport.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byClient == nil {
		s.byClient, s.targets = make(map[*redis.Client]*transport.Server), make(map[string]*target)
		go s.keepSweeping(SweepEvery)
	}
	if s.byClient[primary] == nil {
		s.byClient[primary] = s.newServer(primary)
	}
	return s.byClient[primary]
}

// at returns a server with a client of its own. Go-redis gives out one by
// address only after it has read the map again, perhaps from a silent server,
// and the map may not list a new primary at all.
func (s *servers) at(addr string, like *transport.Server) *transport.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.targets[addr] == nil {
		opts := rediscall.OptionsLike(like.Client)
		opts.Addr = addr
		rdb := s.router.rdb.Options().NewClient(opts)
		life, end := context.WithCancel(s.router.backend.Life)
		context.AfterFunc(life, func() { _ = rdb.Close() })
		s.targets[addr] = &target{Server: s.newServer(rdb), close: end}
	}
	s.targets[addr].used = true
	return s.targets[addr].Server
}

func (s *servers) newServer(rdb *redis.Client) *transport.Server {
	return transport.NewServer(s.router.backend, rdb, transport.Hooks{Redirect: s.router.redirect})
}

func (s *servers) keepSweeping(every time.Duration) {
	for ticks := time.Tick(every); ; {
		select {
		case <-ticks:
			s.sweep()
		case <-s.router.backend.Life.Done():
			return
		}
	}
}

// sweep drops the nodes that the Cluster no longer lists, and the targets that
// nothing has been redirected to. Calls that are out on one run to their end.
func (s *servers) sweep() {
	var listed sync.Map
	err := rediscall.Safely(func() error {
		return s.router.rdb.ForEachShard(s.router.deadline.Context(), func(_ context.Context, node *redis.Client) error {
			listed.Store(node, true)
			return nil
		})
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	for node, server := range s.byClient {
		if _, current := listed.Load(node); !current && err == nil {
			s.drop(server)
			delete(s.byClient, node)
		}
	}
	for addr, t := range s.targets {
		if !t.used {
			s.drop(t.Server)
			t.close()
			delete(s.targets, addr)
		}
		t.used = false
	}
}

func (s *servers) drop(server *transport.Server) {
	s.dropped = server.AddPoolStats(s.dropped)
	s.dropped.InUse, s.dropped.Idle = 0, 0
}

func (s *servers) poolStats() driver.PoolStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.dropped
	for _, server := range s.byClient {
		total = server.AddPoolStats(total)
	}
	for _, t := range s.targets {
		total = t.AddPoolStats(total)
	}
	return total
}

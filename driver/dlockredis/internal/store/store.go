// Package store keeps claims on one primary or one Cluster: it acquires, renews,
// releases, inspects and revokes them. A Redlock is several such stores.
package store

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/cluster"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// A Store is a [driver.Backend], a [driver.Inspector], a [driver.Revoker] and a [driver.Ticketer].
type Store struct {
	Backend *transport.Backend
	Router  Router

	rdb          redis.UniversalClient // as it was given
	subscription *transport.Subscription
}

// A Router gets an op to the server that has its key. See [cluster.Router].
type Router interface {
	Submit(*transport.Op)
	PrimaryOf(ctx context.Context, redisKey string) (*transport.Server, error)
	Primaries(context.Context) ([]*transport.Server, error)
	PoolStats() driver.PoolStats
}

// OneServer is the Router of a store that is not a Cluster.
type OneServer struct{ *transport.Server }

// PrimaryOf implements [Router].
func (s OneServer) PrimaryOf(context.Context, string) (*transport.Server, error) {
	return s.Server, nil
}

// Primaries implements [Router].
func (s OneServer) Primaries(context.Context) ([]*transport.Server, error) {
	return []*transport.Server{s.Server}, nil
}

// PoolStats implements [Router].
func (s OneServer) PoolStats() driver.PoolStats { return s.AddPoolStats(driver.PoolStats{}) }

// New returns a store on rdb, without any I/O. A Cluster ignores hooks.
func New(backend *transport.Backend, rdb redis.UniversalClient, hooks transport.Hooks) (*Store, error) {
	if v := reflect.ValueOf(rdb); !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return nil, Invalid("the Redis client is nil")
	}
	s := &Store{Backend: backend, rdb: rdb}
	switch client := rdb.(type) {
	case *redis.Client:
		server := transport.NewServer(backend, client, hooks)
		s.Router, s.subscription = OneServer{server}, transport.NewSubscription(backend, server.Client)
	case *redis.ClusterClient:
		if backend.Endpoint != "" && backend.Endpoint != transport.Slots {
			return nil, Invalid("a Cluster has slots, and cannot be the endpoint %q", backend.Endpoint)
		}
		s.Router, s.subscription = cluster.New(backend, client), transport.NewSubscription(backend, client)
	default:
		return nil, fmt.Errorf("dlockredis: %w: a %T cannot keep locks safely", errors.ErrUnsupported, rdb)
	}
	return s, nil
}

// Invalid returns the error of a backend that cannot be made as it was asked for.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("dlockredis: %w: %s", driver.ErrInvalid, fmt.Sprintf(format, args...))
}

// NewClient returns a store on the same servers for another client, which gets
// its own messages and warnings.
func (s *Store) NewClient(settings transport.Settings) *Store {
	client, _ := New(transport.NewBackend(settings), s.rdb, transport.Hooks{}) // it took rdb before
	return client
}

// Claim implements [driver.Backend].
func (s *Store) Claim(req driver.Request) (driver.Claim, error) {
	if err := s.Backend.Check(&req); err != nil {
		return nil, err
	}
	return s.NewClaim(req), nil
}

// Explain names the pool in place of [transport.ErrNoAnswer], if that is why a call on key has had none.
func (s *Store) Explain(ctx context.Context, key string, err error) error {
	if errors.Is(err, transport.ErrNoAnswer) {
		if node := rediscall.NodeOf(ctx, s.rdb, s.Backend.Prefix+key); node != nil && rediscall.FullPool(node) != nil {
			return fmt.Errorf("%w: %w", driver.ErrUnavailable, rediscall.BlamePool(node, err))
		}
	}
	return err
}

// Subscribe has revocations brought to the client that made req.
func (s *Store) Subscribe(req *driver.Request) { s.subscription.Start(req) }

// Close implements [driver.Backend].
func (s *Store) Close() error {
	s.Backend.Close()
	return nil
}

func (s *Store) keysOf(key string) protocol.Keys { return protocol.KeysOf(s.Backend.Prefix + key) }

package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// ScanCount is how many keys one SCAN looks at, which keeps a server from its
// other work for a few milliseconds. Fewer would make a listing slower.
const ScanCount = 4096

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Keys implements [driver.Inspector], by a SCAN of every primary.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	primaries, err := s.Primaries(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err := FanOut(ctx, primaries, len(primaries), func(server *transport.Server) ([]string, error) { return s.scan(ctx, server, prefix) })
	return slices.Concat(found...), err
}

// Primaries is that of the Router, but returns as soon as ctx ends.
func (s *Store) Primaries(ctx context.Context) ([]*transport.Server, error) {
	found, err := FanOut(ctx, []Router{s.Router}, 1, func(router Router) ([]*transport.Server, error) {
		servers, err := router.Primaries(ctx)
		if err != nil {
			return nil, transport.CallFault(err).Err
		}
		return servers, nil
	})
	return slices.Concat(found...), err
}

func (s *Store) scan(ctx context.Context, server *transport.Server, prefix string) (keys []string, _ error) {
	pattern, hookPrefix := globEscaper.Replace(s.Backend.Prefix+prefix)+"*", ""
	if _, isOne := s.Router.(OneServer); isOne {
		if p, failure := server.Profile(nil); failure == nil && p.HookPrefix != "" {
			pattern, hookPrefix = "*"+pattern, p.HookPrefix // whether or not the hook rewrites patterns too
		}
	}
	for cursor := uint64(0); ctx.Err() == nil; {
		found, next, err := server.Scan(cursor, pattern, ScanCount)
		if err != nil {
			return nil, transport.CallFault(err).Err
		}
		for _, key := range found {
			if key, ours := strings.CutPrefix(strings.TrimPrefix(key, hookPrefix), s.Backend.Prefix); ours && strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
		if next == 0 {
			return keys, nil
		}
		cursor = next
	}
	return nil, transport.ErrNoAnswer
}

// Inspect implements [driver.Inspector].
func (s *Store) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	snapshots := make([]protocol.Snapshot, len(keys))
	ops, err := s.operate(ctx, protocol.Inspect, protocol.RecordVersion, keys, snapshots)
	if err != nil {
		return nil, err
	}
	locks := make([]driver.LockInfo, len(keys))
	for i, o := range ops {
		if o.Fault != nil {
			locks[i].Err = o.Fault.Err
		} else {
			locks[i] = snapshots[i].Lock()
		}
		locks[i].Key = keys[i]
	}
	return locks, nil
}

// ListsWaiters implements [driver.Inspector].
func (*Store) ListsWaiters() bool { return true }

// Revoke implements [driver.Revoker].
func (s *Store) Revoke(ctx context.Context, key, id string) error {
	if len(id) != protocol.IDLength {
		return driver.ErrNotHeld
	}
	ops, err := s.operate(ctx, protocol.Revoke, protocol.Record(protocol.RecordVersion+id), []string{key}, nil)
	if err != nil {
		return err
	}
	switch o := ops[0]; {
	case o.Fault != nil:
		return o.Fault.Err
	case o.Reply.Outcome != protocol.Gone:
		return nil
	case o.Resent:
		return ErrRevocationUnknown
	default:
		return driver.ErrNotHeld
	}
}

// ErrRevocationUnknown is the result of a revocation whose first reply was lost.
var ErrRevocationUnknown = fmt.Errorf("%w: the claim no longer holds, but an attempt that went unconfirmed may have revoked it", driver.ErrUnavailable)

// operate performs an op that belongs to no Claim on each of keys, and retries as a claim that
// may not wait does. A fault of one key stays with its op. Pages go to the key's snapshot.
func (s *Store) operate(ctx context.Context, verb protocol.Verb, record protocol.Record, keys []string, snapshots []protocol.Snapshot) ([]*transport.Op, error) {
	type result struct {
		*transport.Op
		index, tries int
	}
	results, cursors := make(chan result, len(keys)), make([]protocol.Record, len(keys))
	send := func(index, tries int, resent bool) {
		redisKeys := s.keysOf(keys[index])
		s.Router.Submit(&transport.Op{
			Request: protocol.Request{Verb: verb, Keys: &redisKeys, Record: record + cursors[index]},
			Resent:  resent,
			Done:    func(o *transport.Op) { results <- result{o, index, tries} },
		})
	}
	for i := range keys {
		send(i, 1, false)
	}

	ops, began := make([]*transport.Op, len(keys)), time.Now()
	for missing := len(keys); missing > 0; {
		select {
		case got := <-results:
			switch f, r := got.Fault, got.Reply; {
			case f != nil && f.Temporary && mayTryAgain(f.Err, got.tries, began):
				time.AfterFunc(RetryPause(got.tries), func() { send(got.index, got.tries+1, got.Fate() != driverkit.NeverRan) })
			case f == nil && (r.Outcome == protocol.Again || (r.Page != nil && snapshots[got.index].Add(r.Page) && r.Cursor != "")):
				cursors[got.index] = cmp.Or(r.Cursor, cursors[got.index])
				send(got.index, got.tries, got.Resent)
			case f == nil || f.ConcernsOneKey():
				ops[got.index] = got.Op
				missing--
			default:
				return nil, f.Err
			}
		case <-ctx.Done():
			return nil, transport.ErrNoAnswer
		}
	}
	return ops, nil
}

package dlockzk

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// maxReads leaves most of a session's calls to its claims.
const maxReads = maxCalls / 4

// operate runs an operator's work on a server that has caught up with the
// leader. If ctx ends first, the work is left behind.
func operate[T any](ctx context.Context, b *Backend, work func(*session) (T, error)) (none T, _ error) {
	s, err := b.sessionFor(b.cfg.SessionTimeout)
	if err != nil {
		return none, err
	}
	connecting, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	if err := s.awaitUp(connecting); err != nil {
		return none, err
	}
	var result T
	done := make(chan error, 1)
	go func() {
		err := s.sync("/")
		if err == nil {
			result, err = work(s)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return result, unavailable(err)
	case <-ctx.Done():
		return none, errNoAnswer
	}
}

// Keys implements [driver.Inspector].
func (b *Backend) Keys(ctx context.Context, prefix string) ([]string, error) {
	return operate(ctx, b, func(s *session) (keys []string, _ error) {
		l := s.list(b.cfg.Root)
		for _, e := range l.queue {
			if key, isLock := unescape(e.name); isLock && strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
		return keys, l.err
	})
}

// Inspect implements [driver.Inspector].
func (b *Backend) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	return operate(ctx, b, func(s *session) ([]driver.LockInfo, error) {
		locks, queues := make([]driver.LockInfo, len(keys)), make([]queue, len(keys))
		err := forEach(ctx, len(keys), func(i int) error {
			l := s.list(b.pathOf(keys[i]))
			locks[i].Key, queues[i] = keys[i], l.queue
			if isPermanent(l.err) {
				locks[i].Err = unavailable(l.err)
				return nil
			}
			return l.err
		})
		if err != nil {
			return nil, err
		}
		var readings []reading
		for i, q := range queues {
			for _, e := range q {
				readings = append(readings, reading{entry: e, path: b.pathOf(keys[i]) + "/" + e.name})
			}
		}
		if err := forEach(ctx, len(readings), func(i int) error { return s.call("/", readings[i].read) }); err != nil {
			return nil, err
		}
		for i, q := range queues {
			locks[i].Holders, locks[i].Waiters = describeAll(readings[:len(q)])
			readings = readings[len(q):]
		}
		return locks, nil
	})
}

func forEach(ctx context.Context, n int, read func(i int) error) error {
	reads, running := errgroup.WithContext(ctx)
	reads.SetLimit(maxReads)
	for i := 0; i < n && running.Err() == nil; i++ {
		reads.Go(func() error { return read(i) })
	}
	if err := reads.Wait(); err != nil || ctx.Err() == nil {
		return err
	}
	return errNoAnswer
}

// A reading is an entry with the contents of its node.
type reading struct {
	entry
	path string
	data []byte
	stat *zk.Stat // nil if the node has gone
}

func (r *reading) read(conn *zk.Conn) (err error) {
	r.data, r.stat, err = conn.Get(r.path)
	if errors.Is(err, zk.ErrNoNode) {
		r.stat, err = nil, nil
	} else if errors.Is(err, zk.ErrNoAuth) { // another user's, and so foreign to us
		r.id, r.stat, err = "", new(zk.Stat), nil
	}
	return err
}

func describeAll(readings []reading) (holders, waiters []driver.ClaimInfo) {
	readings = slices.DeleteFunc(readings, func(r reading) bool { return r.stat == nil })
	q := make(queue, len(readings))
	for i, r := range readings {
		q[i] = r.entry
	}
	holding := len(q.holders())
	for i, r := range readings {
		if i < holding {
			holders = append(holders, r.describe(true))
		} else {
			waiters = append(waiters, r.describe(false))
		}
	}
	return holders, waiters
}

// describe takes ages from our own clock: a server does not tell its time.
func (r reading) describe(holding bool) driver.ClaimInfo {
	info := driver.ClaimInfo{ID: r.id, Foreign: r.id == ""}
	if r.stat.Ctime != 0 {
		info.Since = time.UnixMilli(r.stat.Ctime)
		info.Age = max(0, time.Since(info.Since))
	}
	if info.Foreign {
		return info
	}
	metadata := driverkit.DecodeMetadata(r.data)
	info.Identity, info.Labels, info.Mode, info.Limit, info.TimeLeft = metadata.Identity, metadata.Labels, r.mode(), r.limit, metadata.TTL
	if holding {
		info.Token = r.stat.Czxid
	} else {
		info.Nesting = metadata.Nesting
	}
	info.Revoked = r.stat.Version != unrevoked
	if info.Revoked {
		info.TimeLeft = max(0, min(metadata.TTL, time.Until(time.UnixMilli(r.stat.Mtime).Add(metadata.TTL))))
	}
	return info
}

// ListsWaiters implements [driver.Inspector].
func (*Backend) ListsWaiters() bool { return true }

// Revoke implements [driver.Revoker], by writing a holder's data again.
func (b *Backend) Revoke(ctx context.Context, key, id string) error {
	held, err := operate(ctx, b, func(s *session) (bool, error) {
		l := s.list(b.pathOf(key))
		i := slices.IndexFunc(l.queue.holders(), func(e entry) bool { return e.id == id && id != "" })
		if i < 0 {
			return false, l.err
		}
		path := b.pathOf(key) + "/" + l.queue[i].name
		err := s.call(b.pathOf(key), func(conn *zk.Conn) error {
			data, _, err := conn.Get(path)
			if err == nil {
				_, err = conn.Set(path, data, unrevoked)
			}
			return err
		})
		if errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrBadVersion) {
			return errors.Is(err, zk.ErrBadVersion), nil
		}
		return true, err
	})
	if err == nil && !held {
		return driver.ErrNotHeld
	}
	return err
}

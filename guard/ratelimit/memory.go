package ratelimit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
)

// maxBuckets is where a limiter in memory stops taking new keys. To drop old ones instead would lift their limits.
const maxBuckets = 1 << 20

var errFull = fmt.Errorf("%w: it has %d buckets in memory, which is the most; keep them in Redis, or let them refill sooner", dlock.ErrUnavailable, maxBuckets)

// memoryBuckets has only those that are not full, or have filled since their shard's latest sweep.
type memoryBuckets struct {
	limit  Limit
	began  time.Time
	count  atomic.Int64
	shards [64]shard // so that no sweep holds callers up for long
}

type shard struct {
	sync.Mutex
	buckets map[digest]bucket // nil unless a sweep is due
}

type digest [16]byte

type bucket struct {
	tokens float64
	at     time.Duration // since began
}

func (m *memoryBuckets) tokensOf(b bucket, now time.Duration) float64 {
	return min(float64(m.limit.Burst), b.tokens+float64(now-b.at)*float64(m.limit.Rate)/float64(m.limit.Per))
}

// lock returns the shard of key, locked.
func (m *memoryBuckets) lock(key string) (*shard, digest) {
	sum := sha256.Sum256([]byte(key))
	s := &m.shards[int(sum[0])%len(m.shards)]
	s.Lock()
	return s, digest(sum[:])
}

func (m *memoryBuckets) take(_ context.Context, key string, cost int) (taken bool, left float64, err error) {
	s, name := m.lock(key)
	defer s.Unlock()
	now, left := time.Since(m.began), float64(m.limit.Burst)
	b, found := s.buckets[name]
	if found {
		left = m.tokensOf(b, now)
	}
	if cost == 0 || left < float64(cost) {
		return cost == 0, left, nil
	}
	if !found && m.count.Add(1) > maxBuckets {
		m.count.Add(-1)
		return false, 0, errFull
	}
	if s.buckets == nil {
		s.buckets = make(map[digest]bucket)
		m.sweepLater(s)
	}
	left -= float64(cost)
	s.buckets[name] = bucket{left, now}
	return true, left, nil
}

func (m *memoryBuckets) fill(_ context.Context, key string) error {
	s, name := m.lock(key)
	defer s.Unlock()
	if b, found := s.buckets[name]; found {
		s.buckets[name] = bucket{float64(m.limit.Burst), b.at}
	}
	return nil
}

func (m *memoryBuckets) sweepLater(s *shard) {
	time.AfterFunc(min(max(m.limit.timeFor(1), time.Second), time.Minute), func() {
		s.Lock()
		defer s.Unlock()
		now, before := time.Since(m.began), len(s.buckets)
		maps.DeleteFunc(s.buckets, func(_ digest, b bucket) bool { return m.tokensOf(b, now) >= float64(m.limit.Burst) })
		m.count.Add(int64(len(s.buckets) - before))
		if len(s.buckets) == 0 {
			s.buckets = nil
			return
		}
		if len(s.buckets) < before {
			s.buckets = maps.Collect(maps.All(s.buckets)) // a map never shrinks
		}
		m.sweepLater(s)
	})
}

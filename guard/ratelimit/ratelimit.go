// Package ratelimit is a token bucket for each key, shared between instances.
//
// A bucket starts full, refills at a steady rate, and takes no memory once it
// is full again. On Redis it follows the server's clock, and a decision is one
// round trip. Packages dlockgin and dlockhttp have middleware for it.
package ratelimit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/guard/internal/state"
)

const guard = "ratelimit"

// A Limit describes the buckets of a Limiter.
type Limit struct {
	// Name sets these buckets apart from others in the same store, and is shown
	// to callers in headers. It is 1 to 64 letters, digits, ".", "_" or "-".
	Name string

	// Rate tokens are added in each Per, evenly. The default Per is a second.
	Rate int
	Per  time.Duration

	// Burst is how many tokens a bucket holds. The default is Rate.
	Burst int

	// Namespace sets apart deployments that share a store.
	Namespace string

	// Timeout is how long the store has to answer. The default is a second.
	Timeout time.Duration

	// NoCreate keeps [NewSQL]'s limiter from creating its table. See dlocksql.Schema.
	NoCreate bool
}

const (
	maxTokens = 1_000_000_000
	maxRefill = 10 * 365 * 24 * time.Hour
)

var validName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func (l Limit) complete() (Limit, error) {
	l.Per, l.Burst, l.Timeout = cmp.Or(l.Per, time.Second), cmp.Or(l.Burst, l.Rate), cmp.Or(l.Timeout, time.Second)
	var problem string
	switch {
	case !validName.MatchString(l.Name):
		problem = fmt.Sprintf(`the name %.70q is not 1 to 64 letters, digits, ".", "_" or "-"`, l.Name)
	case min(l.Rate, l.Burst) < 1 || max(l.Rate, l.Burst) > maxTokens:
		problem = fmt.Sprintf("a rate of %d and a burst of %d are not both from 1 to %d", l.Rate, l.Burst, maxTokens)
	case min(l.Per, l.Timeout) < time.Millisecond:
		problem = fmt.Sprintf("Per is %v and Timeout %v, but the least is 1ms; is a unit missing?", l.Per, l.Timeout)
	case float64(l.Burst)/l.perSecond() > maxRefill.Seconds():
		problem = "a bucket would take over ten years to fill"
	default:
		return l, nil
	}
	return l, state.Invalid(guard, problem)
}

func (l Limit) perSecond() float64 { return float64(l.Rate) / l.Per.Seconds() }

// timeFor returns how long it takes to add tokens.
func (l Limit) timeFor(tokens float64) time.Duration {
	return time.Duration(math.Ceil(tokens / float64(l.Rate) * float64(l.Per)))
}

// A Limiter keeps a bucket for each key. It is safe for concurrent use, and needs no closing.
type Limiter struct {
	limit   Limit
	buckets buckets
}

// NewMemory returns a limiter for this process alone. It keeps up to 1,048,576 buckets
// that are not full. A key beyond those is dlock.ErrUnavailable.
func NewMemory(limit Limit) (*Limiter, error) {
	limit, err := limit.complete()
	if err != nil {
		return nil, err
	}
	return &Limiter{limit, &memoryBuckets{limit: limit, began: time.Now()}}, nil
}

// NewRedis returns a limiter that shares its buckets with those of the same
// name on rdb, which may be a Sentinel or Cluster client. It does no I/O.
func NewRedis(rdb redis.UniversalClient, limit Limit) (*Limiter, error) {
	limit, err := limit.complete()
	if err != nil {
		return nil, err
	}
	server, err := state.NewRedis(guard, rdb, limit.Timeout)
	if err != nil {
		return nil, err
	}
	return &Limiter{limit, redisBuckets{limit, server}}, nil
}

// Limit returns the limiter's limit, with the defaults filled in.
func (l *Limiter) Limit() Limit { return l.limit }

// A Decision is the answer to one call.
type Decision struct {
	Allowed bool

	// Remaining is how many whole tokens are left.
	Remaining int

	// RetryAfter is how long until a refused call would be allowed, if no other comes first.
	RetryAfter time.Duration

	// NextToken is how long until Remaining rises, or 0 if the bucket is full.
	NextToken time.Duration
}

// Allow takes cost tokens from key's bucket if it has them, and otherwise none.
//
// A cost that is negative or above the burst is dlock.ErrInvalid. An outage is
// dlock.ErrUnavailable, and what follows from it is the caller's choice. If a
// reply from the store is lost, the call may be charged twice.
func (l *Limiter) Allow(ctx context.Context, key string, cost int) (Decision, error) {
	if cost < 0 || cost > l.limit.Burst {
		return Decision{}, state.Invalid(guard, fmt.Sprintf("a cost of %d is not from 0 to the burst of %d", cost, l.limit.Burst))
	}
	allowed, left, err := l.buckets.take(ctx, l.recordOf(key), cost)
	if err != nil {
		return Decision{}, fmt.Errorf("%s: %w", guard, err)
	}
	d := Decision{Allowed: allowed, Remaining: int(left)}
	if !allowed {
		d.RetryAfter = l.limit.timeFor(float64(cost) - left)
	}
	if d.Remaining < l.limit.Burst {
		d.NextToken = l.limit.timeFor(float64(d.Remaining+1) - left)
	}
	return d, nil
}

// Reset fills key's bucket, as after a correct login. An outage is dlock.ErrUnavailable.
func (l *Limiter) Reset(ctx context.Context, key string) error {
	if err := l.buckets.fill(ctx, l.recordOf(key)); err != nil {
		return fmt.Errorf("%s: %w", guard, err)
	}
	return nil
}

func (l *Limiter) recordOf(key string) string {
	return state.Key("rate", l.limit.Namespace, l.limit.Name, key)
}

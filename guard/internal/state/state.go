// Package state keeps the guards' small expiring records, in memory or Redis.
package state

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
)

// A Table is a set of records that expire. Its errors match dlock.ErrUnavailable.
type Table interface {
	// Apply makes a change if its condition holds. If not, it returns the record
	// that is there, or "". A change that is sent twice has the effect of one.
	Apply(ctx context.Context, c Change) (applied bool, found string, err error)
}

// A Change replaces the record under Key, if that is Ours.
type Change struct {
	Key      string
	Ours     string
	OrAbsent bool   // or if there is none
	Always   bool   // or whatever is there
	Value    string // "" deletes
	TTL      time.Duration

	// Urgent is for work that is under way. It does not wait for a full pool of Redis connections.
	Urgent bool

	// Left, unless it is nil, is set to the time that a record which stands in the way has left. See [Cut].
	Left *time.Duration
}

func (c Change) noteLeft(left time.Duration) {
	if c.Left != nil {
		*c.Left = left
	}
}

// Cut is for a record that has refused c, and whose own TTL is known, or else 0. If it has more
// left than that, the store's clock has stepped back, and it would block for as long. So it is cut to its TTL.
func Cut(ctx context.Context, table Table, c Change, found string, ttl time.Duration) error {
	if ttl == 0 || *c.Left <= ttl+time.Millisecond {
		return nil
	}
	_, _, err := table.Apply(ctx, Change{Key: c.Key, Ours: found, Value: found, TTL: ttl})
	return err
}

// Key returns the name of a guard's record. It is part of the stored format.
// Having no braces, names spread over a Cluster.
func Key(guard string, parts ...string) string { return "dlock:" + guard + ":" + Digest(parts...) }

// Digest returns 22 characters that stand for parts, and for no other list.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:16])
}

// Invalid returns dlock.ErrInvalid with a reason, in the name of a guard.
func Invalid(guard, reason string) error {
	return fmt.Errorf("%s: %w: %s", guard, dlock.ErrInvalid, reason)
}

// CheckDuration refuses a setting that is so short that its unit must be missing.
func CheckDuration(guard, setting string, d time.Duration) error {
	if d < 100*time.Millisecond {
		return Invalid(guard, fmt.Sprintf("%s of %v is under 100ms", setting, d))
	}
	return nil
}

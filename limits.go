package dlock

import (
	"fmt"
	"time"
)

const (
	defaultTTL = 10 * time.Second
	minTTL     = 100 * time.Millisecond

	maxIdentityBytes = 1 << 10
	maxLabelBytes    = 4 << 10
)

func checkTTL(ttl time.Duration) error {
	if ttl < minTTL {
		return fmt.Errorf("%w: a TTL of %v is under the least of %v; is its unit missing?", ErrInvalid, ttl, minTTL)
	}
	return nil
}

func checkIdentity(identity string) error {
	if len(identity) > maxIdentityBytes {
		return fmt.Errorf("%w: the identity has %d bytes, over the limit of %d", ErrInvalid, len(identity), maxIdentityBytes)
	}
	return nil
}

func checkLabels(labels map[string]string) error {
	size := 0
	for name, value := range labels {
		size += len(name) + len(value)
	}
	if size > maxLabelBytes {
		return fmt.Errorf("%w: the labels have %d bytes, over the limit of %d", ErrInvalid, size, maxLabelBytes)
	}
	return nil
}

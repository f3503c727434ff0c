package dlock

import (
	"fmt"
	"strings"
	"time"
)

const (
	defaultTTL = 10 * time.Second
	minTTL     = 100 * time.Millisecond

	maxKeyBytes      = 1 << 10
	maxIdentityBytes = 1 << 10
	maxLabelBytes    = 4 << 10

	// reservedPrefix begins the names of the backends' own records.
	reservedPrefix = "dlock:"
)

func checkKey(key string) error {
	switch {
	case key == "":
		return fmt.Errorf("%w: the key is empty", ErrInvalid)
	case len(key) > maxKeyBytes:
		return fmt.Errorf("%w: the key has %d bytes, over the limit of %d", ErrInvalid, len(key), maxKeyBytes)
	case strings.HasPrefix(key, reservedPrefix):
		return fmt.Errorf("%w: keys that start with %q are reserved", ErrInvalid, reservedPrefix)
	}
	return nil
}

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

// Package lockkey has the rules for a lock's key, for those who check one before it is used.
package lockkey

import (
	"fmt"
	"strings"

	"github.com/go-dlock/dlock/driver"
)

const (
	maxBytes = 1 << 10

	// reservedPrefix begins the names of the backends' own records.
	reservedPrefix = "dlock:"
)

// Check returns driver.ErrInvalid, with the reason, if key cannot name a lock.
func Check(key string) error {
	switch {
	case key == "":
		return fmt.Errorf("%w: the key is empty", driver.ErrInvalid)
	case len(key) > maxBytes:
		return fmt.Errorf("%w: the key has %d bytes, over the limit of %d", driver.ErrInvalid, len(key), maxBytes)
	case strings.HasPrefix(key, reservedPrefix):
		return fmt.Errorf("%w: keys that start with %q are reserved", driver.ErrInvalid, reservedPrefix)
	}
	return nil
}

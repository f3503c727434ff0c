//go:build !go1.25

package fakeclock

import "testing"

// Available is false before Go 1.25.
const Available = false

// Test skips t.
func Test(t *testing.T, _ func(*testing.T)) { t.Skip("a fake clock needs Go 1.25") }

// Wait is never reached.
func Wait() {}

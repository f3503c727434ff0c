//go:build go1.25

// Package fakeclock is testing/synctest where the toolchain has it.
package fakeclock

import (
	"testing"
	"testing/synctest"
)

// Available is false before Go 1.25.
const Available = true

// Test is [synctest.Test].
func Test(t *testing.T, f func(*testing.T)) { synctest.Test(t, f) }

// Wait is [synctest.Wait].
func Wait() { synctest.Wait() }

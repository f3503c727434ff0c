package driver

import (
	"context"
	"time"
)

// A Diagnoser is a Backend that can check how its servers are set up.
type Diagnoser interface {
	// Diagnose returns within a few seconds, and promptly when ctx ends. A
	// server that does not answer is a finding. It may take a lock of its own.
	Diagnose(ctx context.Context) []Finding
}

// A Finding is the result of one check.
type Finding struct {
	Server   string // empty if it concerns the whole store
	Check    string // such as "reachability", "eviction" or "permissions"
	Severity Severity
	Detail   string // what was found
	Fix      string // what to do about it; empty if it is Healthy

	// For a translation, Code and FixCode name the wording of Detail and Fix, and Values
	// has what goes into them, encoded as a URL's query. A backend may leave them empty.
	Code, FixCode, Values string
}

// Severity says how much a Finding matters.
type Severity uint8

// The severities, in rising order.
const (
	Healthy Severity = iota
	Warning          // a fault could break a lock, something is slow, or the check could not be made
	Danger           // locks do not work, or can be granted twice with no fault at all
)

// String returns "ok", "warning" or "danger".
func (s Severity) String() string { return [...]string{"ok", "warning", "danger"}[min(s, Danger)] }

// Pooled is a Backend that has pools of connections.
type Pooled interface {
	// PoolStats does no I/O.
	PoolStats() PoolStats
}

// PoolStats are totals over all of a backend's servers. They include whatever
// else the application does through the same pools.
type PoolStats struct {
	InUse, Idle int // connections

	Hits     uint64        // times that an idle connection was at hand
	Misses   uint64        // times that none was
	Timeouts uint64        // waits for a connection that ran out
	Waited   time.Duration // in all, for connections
}

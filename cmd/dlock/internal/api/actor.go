// Package api holds the types that every part of the admin service uses: callers,
// audit entries, ids, pages and errors.
package api

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Role says what a token may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads everything
	Operator Role = "operator" // changes it too
	Locker   Role = "locker"   // takes locks over HTTP, and does nothing else
)

// An Actor is who makes a request or a change.
type Actor struct {
	Name      string   `json:"name"`
	Role      Role     `json:"role"`
	Prefixes  Prefixes `json:"-"`
	RequestID string   `json:"-"`
}

// Prefixes limit a locker to the keys that start with one of them. With none, it may lock any.
type Prefixes []string

// Allow reports whether all of keys may be locked.
func (p Prefixes) Allow(keys ...string) bool {
	isOutside := func(key string) bool {
		return !slices.ContainsFunc(p, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
	return len(p) == 0 || !slices.ContainsFunc(keys, isOutside)
}

// Scan implements [sql.Scanner], for JSON or NULL.
func (p *Prefixes) Scan(stored any) error {
	if stored == nil {
		return nil
	}
	return json.Unmarshal(fmt.Appendf(nil, "%s", stored), p)
}

// The actors that are not stored tokens. No token can have their names.
var (
	ConfiguredToken = Actor{Name: "(admin_token)", Role: Operator}
	CommandLine     = Actor{Name: "(command line)", Role: Operator}
	Demo            = Actor{Name: "(demo)", Role: Operator}
	Schedule        = Actor{Name: "(schedule)", Role: Operator}
)

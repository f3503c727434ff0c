// Package api holds the types that every part of the admin service uses: callers,
// audit entries, ids, times, pages and errors. It knows nothing of HTTP or SQL.
package api

// A Role says what a token may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads everything
	Operator Role = "operator" // changes it too
)

// An Actor is who makes a request or a change.
type Actor struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	RequestID string `json:"-"`
}

// The actors that are not stored tokens. No token can have their names.
var (
	ConfiguredToken = Actor{Name: "(admin_token)", Role: Operator}
	CommandLine     = Actor{Name: "(command line)", Role: Operator}
	Demo            = Actor{Name: "(demo)", Role: Operator}
	Schedule        = Actor{Name: "(schedule)", Role: Operator}
)

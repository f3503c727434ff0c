package model

import "regexp"

// A Role says what a token may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads everything
	Operator Role = "operator" // changes it too
)

// A Token is a named credential. Its secret is known only to whoever made it.
type Token struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	CreatedAt Time   `json:"created_at" db:"created_at"`
}

// IsTokenName reports whether a token could have name.
var IsTokenName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]{0,63}$`).MatchString

// Validate returns a [*FieldError] unless t may be stored.
func (t Token) Validate() error {
	switch {
	case !IsTokenName(t.Name):
		return &FieldError{"name", `must be 1 to 64 letters, digits, ".", "_", "@" or "-", and start with a letter or a digit`}
	case t.Role != Viewer && t.Role != Operator:
		return &FieldError{"role", "must be viewer or operator"}
	}
	return nil
}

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

// An AuditEntry records one change.
type AuditEntry struct {
	ID        string `json:"id"`
	At        Time   `json:"at" db:"created_at"`
	Actor     string `json:"actor"`
	Action    string `json:"action"`
	Target    string `json:"target"`
	Detail    string `json:"detail"`
	RequestID string `json:"request_id" db:"request_id"`
}

// Did returns the entry for a change that a makes now.
func (a Actor) Did(action, target, detail string) AuditEntry {
	return AuditEntry{ID: NewID(), At: Now(), Actor: a.Name, Action: action, Target: target, Detail: detail, RequestID: a.RequestID}
}

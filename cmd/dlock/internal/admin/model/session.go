package model

// A Session stands in for a token for a while, so that a browser need not keep that.
type Session struct {
	Hash      string `db:"sha256"` // of its own secret
	Kind      SessionKind
	TokenName string `db:"token_name"`
	Proof     string // that it was made under the token's present secret
	ExpiresAt Time   `db:"expires_at"`
}

// A SessionKind says where a session's secret is accepted.
type SessionKind string

// The kinds of session.
const (
	CookieSession SessionKind = "cookie" // in any request
	LinkSession   SessionKind = "link"   // once, in exchange for a cookie
)

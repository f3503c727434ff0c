// Package lockview is how the command, the console and the admin API show locks as JSON.
package lockview

import (
	"encoding/base64"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
)

// A Page is part of a listing.
type Page struct {
	Locks []Lock `json:"locks"`
	Next  string `json:"next,omitempty"` // a cursor
}

// A Lock has the holders and the waiters of a key, each in order.
type Lock struct {
	Key
	Holders []Claim `json:"holders"`
	Waiters []Claim `json:"waiters"`
	Error   string  `json:"error,omitempty"` // why they are unknown
}

// A Key has its exact bytes too if a JSON string cannot keep them.
type Key struct {
	Text  string `json:"key"`
	Bytes []byte `json:"key_base64,omitempty"`
}

// A Claim is a holder or a waiter. Of a foreign one, little is known.
type Claim struct {
	ID         string            `json:"id,omitempty"`
	Identity   string            `json:"identity,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Mode       string            `json:"mode"`
	Limit      int               `json:"limit,omitempty"`
	Token      int64             `json:"token,omitempty"`
	Since      time.Time         `json:"since,omitzero"`
	Age        *int64            `json:"age_ms"`
	TimeLeft   *int64            `json:"time_left_ms"`
	Ticket     bool              `json:"ticket,omitempty"` // no process keeps it alive
	Foreign    bool              `json:"foreign"`
	Revoked    bool              `json:"revoked"`
	Deadlocked bool              `json:"deadlocked"`
	Holds      []Key             `json:"holds,omitempty"` // while it waits
	ExactHolds []driver.Hold     `json:"-"`
}

// NewPage marks the deadlocks that lie within the page.
func NewPage(page dlock.Page) Page {
	view := Page{Locks: make([]Lock, len(page.Locks)), Next: base64.RawURLEncoding.EncodeToString([]byte(page.Next))}
	deadlocked := dlock.Deadlocked(page.Locks)
	for i, lock := range page.Locks {
		view.Locks[i] = Lock{Key: NewKey(lock.Key), Holders: newClaims(lock.Holders, deadlocked), Waiters: newClaims(lock.Waiters, deadlocked)}
		if lock.Err != nil {
			view.Locks[i].Error = lock.Err.Error()
		}
	}
	return view
}

// NewLock returns the view of one lock.
func NewLock(lock dlock.LockInfo) Lock {
	return NewPage(dlock.Page{Locks: []dlock.LockInfo{lock}}).Locks[0]
}

// NewKey returns the view of a key.
func NewKey(key string) Key {
	if utf8.ValidString(key) {
		return Key{Text: key}
	}
	return Key{key, []byte(key)}
}

// ParseCursor turns a [Page.Next] into a [dlock.Query.After].
func ParseCursor(cursor string) (string, error) {
	key, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return "", errors.New("is not a cursor that a listing gave")
	}
	return string(key), nil
}

func newClaims(claims []dlock.ClaimInfo, deadlocked map[string]bool) []Claim {
	views := make([]Claim, len(claims))
	for i, c := range claims {
		v := Claim{
			ID: c.ID, Identity: c.Identity, Labels: c.Labels, Mode: c.Mode.String(), Limit: c.Limit, Token: c.Token,
			Ticket: c.Ticket != "", Foreign: c.Foreign, Revoked: c.Revoked, Deadlocked: deadlocked[c.ID],
		}
		if !c.Since.IsZero() {
			v.Since, v.Age = c.Since.UTC(), milliseconds(c.Age)
		}
		if !c.Foreign || c.TimeLeft > 0 {
			v.TimeLeft = milliseconds(c.TimeLeft)
		}
		if c.Nesting != nil {
			v.ExactHolds = c.Nesting.Holds
			for _, hold := range c.Nesting.Holds {
				v.Holds = append(v.Holds, NewKey(hold.Key))
			}
		}
		views[i] = v
	}
	return views
}

func milliseconds(d time.Duration) *int64 {
	ms := d.Milliseconds()
	return &ms
}

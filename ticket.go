package dlock

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/lockkey"
)

// A Ticket is a lock that outlives the call that took it. Whoever has the string,
// in any process, can extend, release or resume it. Nobody renews it in between,
// so it ends one TTL after it was taken, extended or last in use.
//
// It is a secret: keep it out of URLs and logs. It needs no escaping in a header,
// a cookie or a form. Its methods read what it says, and only the store can tell
// whether that is true. They return zero values if it is malformed.
type Ticket string

// Keys returns the keys that the ticket is for, sorted.
func (t Ticket) Keys() []string {
	parsed, _ := t.parse()
	return parsed.keys()
}

// Token returns the fencing token, or 0 if the ticket is for several keys. To fence
// with a ticket that a caller has sent, use the token of [Client.Resume]'s lease.
func (t Ticket) Token() int64 {
	if parsed, _ := t.parse(); len(parsed.Claims) == 1 {
		return parsed.Claims[0].Token
	}
	return 0
}

// TTL returns how long the ticket lasts each time that it is extended.
func (t Ticket) TTL() time.Duration {
	parsed, _ := t.parse()
	return parsed.TTL
}

// LogValue keeps the secret out of [slog]'s output.
func (t Ticket) LogValue() slog.Value {
	return slog.StringValue(fmt.Sprintf("ticket for %.100q", t.Keys()))
}

// ticketPrefix gives the format's version, and lets scanners for leaked secrets recognise a ticket.
const ticketPrefix = "dlock-ticket1_"

// A ticketData is what a Ticket says, as JSON in base64. Users store it, so it is part of the stored format.
type ticketData struct {
	Mode   driver.Mode   `json:"m,omitempty"`
	Limit  int           `json:"l,omitempty"`
	TTL    time.Duration `json:"ns"`
	Claims []ticketClaim `json:"c"` // in the order of their keys
}

type ticketClaim struct {
	Key    []byte `json:"k"`
	Secret string `json:"s"`
	ID     string `json:"i"`
	Token  int64  `json:"t"`
}

func (d ticketData) encode() Ticket {
	text, _ := json.Marshal(d) // these types always encode
	return Ticket(ticketPrefix + base64.RawURLEncoding.EncodeToString(text))
}

var errMalformedTicket = fmt.Errorf("%w: this is not a whole ticket", ErrInvalid)

func (t Ticket) parse() (d ticketData, _ error) {
	encoded, isOurs := strings.CutPrefix(strings.TrimSpace(string(t)), ticketPrefix)
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isOurs || err != nil || json.Unmarshal(text, &d) != nil || len(d.Claims) == 0 || d.Mode > driver.Counted || d.TTL < minTTL {
		return ticketData{}, errMalformedTicket
	}
	previous := ""
	for _, key := range d.keys() {
		if key <= previous || lockkey.Check(key) != nil {
			return ticketData{}, errMalformedTicket
		}
		previous = key
	}
	return d, nil
}

func (d ticketData) keys() (keys []string) {
	for _, claim := range d.Claims {
		keys = append(keys, string(claim.Key))
	}
	return keys
}

// forBackend names one claim by the digest of its secret, which is all that the store
// knows of that. The digest covers the terms too, so a ticket that was altered names nothing.
func (d ticketData) forBackend(claim ticketClaim) driver.Ticket {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %d %x %s", d.Mode, d.Limit, d.TTL, claim.Key, claim.Secret))
	digest := base32.StdEncoding.EncodeToString(sum[:20])
	return driver.Ticket{Key: string(claim.Key), ID: claim.ID, Digest: digest, Token: claim.Token, TTL: d.TTL}
}

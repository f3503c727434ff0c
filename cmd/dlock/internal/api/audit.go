package api

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-dlock/dlock/internal/webapi"
)

// An AuditEntry records one change.
type AuditEntry struct {
	ID        string      `json:"id"`
	At        webapi.Time `json:"at" db:"created_at"`
	Actor     string      `json:"actor"`
	Action    string      `json:"action"`
	Target    string      `json:"target"`
	Detail    string      `json:"detail"`
	RequestID string      `json:"request_id" db:"request_id"`
}

// Did returns the entry for a change that a makes now.
func (a Actor) Did(action, target, detail string) AuditEntry {
	return AuditEntry{ID: NewID(), At: webapi.Now(), Actor: a.Name, Action: action, Target: target, Detail: detail, RequestID: a.RequestID}
}

// Printable quotes text if it has control characters or is not UTF-8, which a database may refuse.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

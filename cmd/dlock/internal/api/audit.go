package api

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-dlock/dlock/internal/message"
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

	Message *message.Message `json:"message,omitempty" db:"-"` // of Detail
}

// The forms of an entry's detail.
var (
	Unconfirmed     = message.NewForm("audit-unconfirmed", "unconfirmed: {cause}")
	Failed          = message.NewForm("audit-failed", "failed: {cause}")
	WithToken       = message.NewForm("audit-with-token", "with the token")
	WithLink        = message.NewForm("audit-with-link", "with a link")
	TokenOfPrefixes = message.NewForm("audit-prefixes", "{role} of {prefixes}")
	TokenOfRole     = message.NewForm("audit-role", "{role}")
	ClaimRevoked    = message.NewForm("audit-claim", `claim {claim} of "{identity}", with token {token}`)
	ProductReplaced = message.NewForm("audit-product-replaced", `"{name}" with {stock} in stock; it was "{old_name}" with {old_stock} in stock`)
	ProductCreated  = message.NewForm("audit-product-created", `"{name}" with {stock} in stock`)
	ProductDeleted  = message.NewForm("audit-product-deleted", `it was "{name}" with {stock} in stock`)
	OrderChanged    = message.NewForm("audit-order", "it was {status}")
	RunStarted      = message.NewForm("audit-run", "run {run}")
	SettingsChanged = message.NewForm("audit-settings", "{now}; they were {before}")
	SaleRun         = message.NewForm("audit-sale", "{buyers} buyers for {stock} units, strategy {strategy}")
)

// detailForms are by the first part of an action.
var detailForms = map[string][]message.Form{
	"session": {WithToken, WithLink}, "token": {TokenOfPrefixes, TokenOfRole}, "lock": {Unconfirmed, Failed, ClaimRevoked}, "queue": {Unconfirmed, Failed},
	"product": {ProductReplaced, ProductCreated, ProductDeleted}, "order": {OrderChanged}, "job": {RunStarted}, "settings": {SettingsChanged}, "demo": {SaleRun},
}

// ParseDetail sets e.Message.
func (e *AuditEntry) ParseDetail() {
	subject, _, _ := strings.Cut(e.Action, ".")
	e.Message = message.Parse(e.Detail, detailForms[subject]...)
}

// Did returns the entry for a change that a makes now.
func (a Actor) Did(action, target string, detail message.Message) AuditEntry {
	return AuditEntry{ID: NewID(), At: webapi.Now(), Actor: a.Name, Action: action, Target: target, Detail: detail.Text, RequestID: a.RequestID}
}

// Printable quotes text if it has control characters or is not UTF-8, which a database may refuse.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

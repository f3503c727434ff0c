// Package access decides who may use the admin service: it has the tokens, the
// sessions, and the routes for both.
package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// secretPrefix lets scanners for leaked secrets recognise ours.
const secretPrefix = "dlock_"

// lockerPrefix takes its place for a locker, whom the first release would take for a viewer. That refuses such a secret.
const lockerPrefix = "dlock-locker_"

// The limits on a locker's prefixes.
const maxPrefixes, maxPrefixBytes = 32, 256

// firstToken names the operator that a first start makes.
const firstToken = "admin"

// Access checks and changes the tokens and sessions in a database.
type Access struct {
	DB *database.DB

	// AdminToken, unless it is empty, is an operator's secret that needs no database.
	AdminToken string
}

// ErrNoToken means that no token or session has that name or secret.
var ErrNoToken = &api.NotFoundError{Kind: "token"}

// A Token is a named credential. Its secret is known only to whoever made it.
type Token struct {
	Name      string       `json:"name"`
	Role      api.Role     `json:"role"`
	CreatedAt webapi.Time  `json:"created_at" db:"created_at"`
	Prefixes  api.Prefixes `json:"prefixes,omitempty"`
}

// isTokenName reports whether a token could have name.
func isTokenName(name string) bool {
	return utf8.RuneCountInString(name) <= 64 && tokenName.MatchString(name)
}

var tokenName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]*$`) // with a count in it, it would take 3 MB

// Validate returns a [*webapi.FieldError] unless t may be stored.
func (t Token) Validate() error {
	switch {
	case !isTokenName(t.Name):
		return &webapi.FieldError{Field: "name", Reason: message.New("token-name", `must be 1 to 64 letters, digits, ".", "_", "@" or "-", and start with a letter or a digit`)}
	case t.Role != api.Viewer && t.Role != api.Operator && t.Role != api.Locker:
		return webapi.BadField("role", "must be viewer, operator or locker")
	case len(t.Prefixes) > 0 && t.Role != api.Locker:
		return &webapi.FieldError{Field: "prefixes", Reason: message.New("prefixes-of-role", "are only for the role locker")}
	case len(t.Prefixes) > maxPrefixes || slices.ContainsFunc(t.Prefixes, isBadPrefix):
		return &webapi.FieldError{Field: "prefixes", Reason: message.New("prefixes", `must be at most {most}, each of 1 to {bytes} bytes of text, and with no "*" at its end`, maxPrefixes, maxPrefixBytes)}
	}
	return nil
}

// isBadPrefix refuses "jobs:*", which would be taken as it stands and match nothing.
func isBadPrefix(prefix string) bool {
	return prefix == "" || len(prefix) > maxPrefixBytes || api.Printable(prefix) != prefix || strings.HasSuffix(prefix, "*")
}

// describe returns what the audit log says of t.
func (t Token) describe() message.Message {
	if len(t.Prefixes) > 0 {
		return api.TokenOfPrefixes.With(t.Role, fmt.Sprintf("%q", t.Prefixes))
	}
	return api.TokenOfRole.With(t.Role)
}

// A NewToken is a token with its secret, which is never shown again.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// hash needs no salt or slow algorithm, since every stored secret is random.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns whose secret it is, or [ErrNoToken]. It asks the
// database every time, so a token that is removed stops working on every instance.
func (a *Access) Authenticate(ctx context.Context, secret string) (api.Actor, error) {
	if a.AdminToken != "" && subtle.ConstantTimeCompare([]byte(hash(secret)), []byte(hash(a.AdminToken))) == 1 {
		return api.ConfiguredToken, nil
	} else if !strings.HasPrefix(secret, secretPrefix) && !strings.HasPrefix(secret, lockerPrefix) {
		return api.Actor{}, ErrNoToken
	}
	token, err := a.tokenWithHash(ctx, hash(secret))
	return api.Actor{Name: token.Name, Role: token.Role, Prefixes: token.Prefixes}, err
}

// EnsureToken makes the token "admin" and returns its secret, if there would otherwise be no way in.
func (a *Access) EnsureToken(ctx context.Context) (secret string, err error) {
	if tokens, err := a.Tokens(ctx, api.Window{Limit: 1}); err != nil || len(tokens.Items) > 0 || a.AdminToken != "" {
		return "", err
	}
	token, err := a.CreateToken(ctx, api.CommandLine, Token{Name: firstToken, Role: api.Operator})
	if errors.As(err, new(*api.StateError)) { // another instance was first
		return "", nil
	}
	return token.Secret, err
}

func withNewSecret(t Token) NewToken {
	t.CreatedAt = webapi.Now()
	if t.Role == api.Locker {
		return NewToken{t, lockerPrefix + rand.Text()}
	}
	return NewToken{t, secretPrefix + rand.Text()}
}

// CreateToken makes a token whose name is free.
func (a *Access) CreateToken(ctx context.Context, by api.Actor, t Token) (NewToken, error) {
	token := withNewSecret(t)
	if err := token.Validate(); err != nil {
		return token, err
	}
	err := a.DB.Update(ctx, func(tx *database.Tx) error {
		if err := insertToken(tx, token.Token, hash(token.Secret)); err != nil {
			return err
		}
		return audit.Add(tx, by.Did("token.create", t.Name, t.describe()))
	})
	if errors.Is(err, api.ErrExists) {
		err = &api.StateError{Reason: message.New("name-taken", "a token has that name already").At("name")}
	}
	return token, err
}

// ResetToken gives a token a new secret, in place of one that was lost or has leaked.
func (a *Access) ResetToken(ctx context.Context, by api.Actor, name string, seen api.Expected) (token NewToken, err error) {
	err = a.change(ctx, by, "token.reset", name, seen, func(tx *database.Tx, old Token) error {
		token = withNewSecret(old)
		return updateToken(tx, token.Token, hash(token.Secret))
	})
	return token, err
}

// RemoveToken ends a token at once. Only the command line, which needs no token, may remove the last operator.
func (a *Access) RemoveToken(ctx context.Context, by api.Actor, name string, seen api.Expected) error {
	return a.change(ctx, by, "token.remove", name, seen, func(tx *database.Tx, old Token) error {
		if old.Role == api.Operator && a.AdminToken == "" && by.Name != api.CommandLine.Name {
			if operators, err := lockOperators(tx); err != nil || len(operators) < 2 {
				return cmp.Or[error](err, errLastOperator)
			}
		}
		return deleteToken(tx, name)
	})
}

var errLastOperator = &api.StateError{Reason: message.New("last-operator", "it is the last operator's token; make another first")}

func (a *Access) change(ctx context.Context, by api.Actor, action, name string, seen api.Expected, change func(*database.Tx, Token) error) error {
	if !isTokenName(name) {
		return ErrNoToken
	}
	return a.DB.Update(ctx, func(tx *database.Tx) error {
		old, err := lockToken(tx, name)
		if err == nil {
			err = seen.Check("created_at", old.CreatedAt.UTC().Format(time.RFC3339Nano))
		}
		if err == nil {
			err = change(tx, old)
		}
		if err != nil {
			return err
		}
		return audit.Add(tx, by.Did(action, name, old.describe()))
	})
}

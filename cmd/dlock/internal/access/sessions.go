package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// How long a sign-in lasts, and a link can be used.
const (
	SessionLifetime = 12 * time.Hour
	LinkLifetime    = 15 * time.Minute
)

// A session stands in for a token for a while, so that a browser need not keep that.
type session struct {
	Hash      string `db:"sha256"` // of its own secret
	Kind      sessionKind
	TokenName string      `db:"token_name"`
	Proof     string      // that it was made under the token's present secret
	ExpiresAt webapi.Time `db:"expires_at"`
}

// A sessionKind says where a session's secret is accepted.
type sessionKind string

const (
	cookieSession sessionKind = "cookie" // in any request
	linkSession   sessionKind = "link"   // once, in exchange for a cookie
)

// A credential is a token as it is now.
type credential struct {
	actor api.Actor
	hash  string
}

// proof is keyed by the session's secret. A plain hash of the configured token,
// which may be weak, would let whoever reads the database guess it.
func (c credential) proof(sessionSecret string) string {
	mac := hmac.New(sha256.New, []byte(sessionSecret))
	mac.Write([]byte(c.hash))
	return hex.EncodeToString(mac.Sum(nil))
}

func (c credential) newSession(kind sessionKind, lifetime time.Duration) (secret string, _ session) {
	secret = rand.Text()
	return secret, session{
		Hash: hash(secret), Kind: kind, TokenName: c.actor.Name, Proof: c.proof(secret), ExpiresAt: webapi.TimeOf(time.Now().Add(lifetime)),
	}
}

func (a *Access) credentialNamed(ctx context.Context, name string) (credential, error) {
	if name == api.ConfiguredToken.Name && a.AdminToken != "" {
		return credential{api.ConfiguredToken, hash(a.AdminToken)}, nil
	}
	token, tokenHash, err := a.tokenNamed(ctx, name)
	return credential{api.Actor{Name: token.Name, Role: token.Role}, tokenHash}, err
}

// An endedError says why a session no longer works. It matches [ErrNoToken].
type endedError string

const (
	errExpired endedError = "expired"
	errRemoved endedError = "removed"
	errReset   endedError = "reset"
)

func (e endedError) Error() string { return "the session has ended: " + string(e) }

func (endedError) Unwrap() error { return ErrNoToken }

// credentialOfSession fails with an endedError once the session's token has been reset or removed.
func (a *Access) credentialOfSession(ctx context.Context, kind sessionKind, secret string) (credential, error) {
	stored, err := a.findSession(ctx, kind, hash(secret))
	if err != nil {
		return credential{}, err
	}
	switch c, err := a.credentialNamed(ctx, stored.TokenName); {
	case errors.Is(err, ErrNoToken):
		return credential{}, errRemoved
	case err == nil && !hmac.Equal([]byte(c.proof(secret)), []byte(stored.Proof)):
		return credential{}, errReset
	default:
		return c, err
	}
}

// NewLink returns the secret of a link that signs in once: as the configured
// token, or else as "admin". With neither, the error is [ErrNoToken].
func (a *Access) NewLink(ctx context.Context) (secret string, err error) {
	name := firstToken
	if a.AdminToken != "" {
		name = api.ConfiguredToken.Name
	}
	c, err := a.credentialNamed(ctx, name)
	if err != nil {
		return "", err
	}
	secret, link := c.newSession(linkSession, LinkLifetime)
	return secret, a.DB.Update(ctx, func(tx *database.Tx) error { return insertSession(tx, link) })
}

// A SignIn is a new session, with the secret for its cookie.
type SignIn struct {
	Actor  api.Actor
	Secret string
}

// SignInWithToken starts a session, or fails with [ErrNoToken].
func (a *Access) SignInWithToken(ctx context.Context, token, requestID string) (SignIn, error) {
	by, err := a.Authenticate(ctx, token)
	if err != nil {
		return SignIn{}, err
	} else if by.Role == api.Locker {
		return SignIn{}, errOnlyLeases
	}
	return a.signIn(ctx, credential{by, hash(token)}, api.WithToken.With(), requestID, func(*database.Tx) error { return nil })
}

// SignInWithLink exchanges a link for a session, or fails with [ErrNoToken].
func (a *Access) SignInWithLink(ctx context.Context, link, requestID string) (SignIn, error) {
	c, err := a.credentialOfSession(ctx, linkSession, link)
	if err != nil {
		return SignIn{}, err
	}
	return a.signIn(ctx, c, api.WithLink.With(), requestID, func(tx *database.Tx) error {
		if unused, err := deleteSession(tx, hash(link)); unused || err != nil {
			return err
		}
		return ErrNoToken
	})
}

func (a *Access) signIn(ctx context.Context, c credential, how message.Message, requestID string, consume func(*database.Tx) error) (SignIn, error) {
	secret, cookie := c.newSession(cookieSession, SessionLifetime)
	c.actor.RequestID = requestID
	return SignIn{c.actor, secret}, a.DB.Update(ctx, func(tx *database.Tx) error {
		if err := consume(tx); err != nil {
			return err
		}
		if err := insertSession(tx, cookie); err != nil {
			return err
		}
		return audit.Add(tx, c.actor.Did("session.start", c.actor.Name, how))
	})
}

// Resume returns whose session it is, or [ErrNoToken].
func (a *Access) Resume(ctx context.Context, secret string) (api.Actor, error) {
	if secret == "" {
		return api.Actor{}, ErrNoToken
	}
	c, err := a.credentialOfSession(ctx, cookieSession, secret)
	return c.actor, err
}

// SignOut ends a session on every instance, if there is one.
func (a *Access) SignOut(ctx context.Context, secret string) error {
	if secret == "" {
		return nil
	}
	return a.DB.Update(ctx, func(tx *database.Tx) error {
		_, err := deleteSession(tx, hash(secret))
		return err
	})
}

package service

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
)

// How long a sign-in lasts, and a link can be used.
const (
	SessionLifetime = 12 * time.Hour
	LinkLifetime    = 15 * time.Minute
)

// A credential is a token as it is now.
type credential struct {
	actor model.Actor
	hash  string
}

// proof is keyed by the session's secret. A plain hash of the configured token,
// which may be weak, would let whoever reads the database guess it.
func (c credential) proof(sessionSecret string) string {
	mac := hmac.New(sha256.New, []byte(sessionSecret))
	mac.Write([]byte(c.hash))
	return hex.EncodeToString(mac.Sum(nil))
}

func (c credential) newSession(kind model.SessionKind, lifetime time.Duration) (secret string, _ model.Session) {
	secret = rand.Text()
	return secret, model.Session{
		Hash: hash(secret), Kind: kind, TokenName: c.actor.Name, Proof: c.proof(secret), ExpiresAt: model.TimeOf(time.Now().Add(lifetime)),
	}
}

func (a *Access) credentialNamed(ctx context.Context, name string) (credential, error) {
	if name == model.ConfiguredToken.Name && a.AdminToken != "" {
		return credential{model.ConfiguredToken, hash(a.AdminToken)}, nil
	}
	token, tokenHash, err := a.DB.TokenNamed(ctx, name)
	return credential{model.Actor{Name: token.Name, Role: token.Role}, tokenHash}, err
}

// credentialBehind finds none once the session's token has been reset or removed.
func (a *Access) credentialBehind(ctx context.Context, kind model.SessionKind, secret string) (credential, error) {
	session, err := a.DB.Session(ctx, kind, hash(secret))
	if err != nil {
		return credential{}, err
	}
	c, err := a.credentialNamed(ctx, session.TokenName)
	if err != nil || !hmac.Equal([]byte(c.proof(secret)), []byte(session.Proof)) {
		return credential{}, cmp.Or[error](err, model.ErrNoToken)
	}
	return c, nil
}

// NewLink returns the secret of a link that signs in once: as the configured
// token, or else as "admin". With neither, the error is [model.ErrNoToken].
func (a *Access) NewLink(ctx context.Context) (secret string, err error) {
	name := firstToken
	if a.AdminToken != "" {
		name = model.ConfiguredToken.Name
	}
	c, err := a.credentialNamed(ctx, name)
	if err != nil {
		return "", err
	}
	secret, link := c.newSession(model.LinkSession, LinkLifetime)
	return secret, a.DB.Update(ctx, func(tx *store.Tx) error { return tx.AddSession(link) })
}

// A SignIn is a new session, with the secret for its cookie.
type SignIn struct {
	Actor  model.Actor
	Secret string
}

// SignInWithToken starts a session, or fails with [model.ErrNoToken].
func (a *Access) SignInWithToken(ctx context.Context, token, requestID string) (SignIn, error) {
	by, err := a.Authenticate(ctx, token)
	if err != nil {
		return SignIn{}, err
	}
	return a.signIn(ctx, credential{by, hash(token)}, "with the token", requestID, func(*store.Tx) error { return nil })
}

// SignInWithLink spends a link on a session, or fails with [model.ErrNoToken].
func (a *Access) SignInWithLink(ctx context.Context, link, requestID string) (SignIn, error) {
	c, err := a.credentialBehind(ctx, model.LinkSession, link)
	if err != nil {
		return SignIn{}, err
	}
	return a.signIn(ctx, c, "with a link", requestID, func(tx *store.Tx) error {
		if unspent, err := tx.RemoveSession(hash(link)); unspent || err != nil {
			return err
		}
		return model.ErrNoToken
	})
}

func (a *Access) signIn(ctx context.Context, c credential, how, requestID string, spend func(*store.Tx) error) (SignIn, error) {
	secret, session := c.newSession(model.CookieSession, SessionLifetime)
	c.actor.RequestID = requestID
	return SignIn{c.actor, secret}, a.DB.Update(ctx, func(tx *store.Tx) error {
		if err := spend(tx); err != nil {
			return err
		}
		if err := tx.AddSession(session); err != nil {
			return err
		}
		return tx.Audit(c.actor.Did("session.start", c.actor.Name, how))
	})
}

// Resume returns whose session it is, or [model.ErrNoToken].
func (a *Access) Resume(ctx context.Context, secret string) (model.Actor, error) {
	if secret == "" {
		return model.Actor{}, model.ErrNoToken
	}
	c, err := a.credentialBehind(ctx, model.CookieSession, secret)
	return c.actor, err
}

// SignOut ends a session on every instance, if there is one.
func (a *Access) SignOut(ctx context.Context, secret string) error {
	if secret == "" {
		return nil
	}
	return a.DB.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.RemoveSession(hash(secret))
		return err
	})
}

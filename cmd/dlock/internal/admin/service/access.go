package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
)

// secretPrefix lets scanners for leaked secrets tell ours.
const secretPrefix = "dlock_"

// firstToken names the operator that a first start makes.
const firstToken = "admin"

// Access decides who may use the API, and keeps the record of what they did.
type Access struct {
	DB *store.Store

	// AdminToken, unless it is empty, is an operator's secret that needs no database.
	AdminToken string
}

// A NewToken is a token with its secret, which is never shown again.
type NewToken struct {
	model.Token
	Secret string `json:"token"`
}

// hash can be fast, since the secrets that are stored are random.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns whose secret it is, or [model.ErrNoToken]. It asks the
// database every time, so a token that is removed stops working on every instance.
func (a *Access) Authenticate(ctx context.Context, secret string) (model.Actor, error) {
	if a.AdminToken != "" && subtle.ConstantTimeCompare([]byte(hash(secret)), []byte(hash(a.AdminToken))) == 1 {
		return model.ConfiguredToken, nil
	} else if !strings.HasPrefix(secret, secretPrefix) {
		return model.Actor{}, model.ErrNoToken
	}
	token, err := a.DB.TokenWithHash(ctx, hash(secret))
	return model.Actor{Name: token.Name, Role: token.Role}, err
}

// EnsureToken makes the token "admin" and returns its secret, if there would otherwise be no way in.
func (a *Access) EnsureToken(ctx context.Context) (secret string, err error) {
	if tokens, err := a.Tokens(ctx, model.Window{Limit: 1}); err != nil || len(tokens.Items) > 0 || a.AdminToken != "" {
		return "", err
	}
	token, err := a.CreateToken(ctx, model.CommandLine, firstToken, model.Operator)
	if errors.As(err, new(*model.StateError)) { // another instance was first
		return "", nil
	}
	return token.Secret, err
}

// Tokens lists the tokens by name.
func (a *Access) Tokens(ctx context.Context, w model.Window) (model.Page[model.Token], error) {
	return a.DB.Tokens(ctx, w)
}

func newToken(name string, role model.Role) NewToken {
	return NewToken{model.Token{Name: name, Role: role, CreatedAt: model.Now()}, secretPrefix + rand.Text()}
}

// CreateToken makes a token whose name is free.
func (a *Access) CreateToken(ctx context.Context, by model.Actor, name string, role model.Role) (NewToken, error) {
	token := newToken(name, role)
	if err := token.Validate(); err != nil {
		return token, err
	}
	err := a.DB.Update(ctx, func(tx *store.Tx) error {
		if err := tx.AddToken(token.Token, hash(token.Secret)); err != nil {
			return err
		}
		return tx.Audit(by.Did("token.create", name, string(role)))
	})
	if errors.Is(err, model.ErrExists) {
		err = &model.StateError{Reason: "a token has that name already"}
	}
	return token, err
}

// ResetToken gives a token a new secret, in place of one that was lost or has leaked.
func (a *Access) ResetToken(ctx context.Context, by model.Actor, name string) (token NewToken, err error) {
	err = a.change(ctx, by, "token.reset", name, func(tx *store.Tx, old model.Token) error {
		token = newToken(name, old.Role)
		return tx.ResetToken(token.Token, hash(token.Secret))
	})
	return token, err
}

// RemoveToken ends a token at once.
func (a *Access) RemoveToken(ctx context.Context, by model.Actor, name string) error {
	return a.change(ctx, by, "token.remove", name, func(tx *store.Tx, _ model.Token) error { return tx.RemoveToken(name) })
}

func (a *Access) change(ctx context.Context, by model.Actor, action, name string, change func(*store.Tx, model.Token) error) error {
	if !model.IsTokenName(name) {
		return model.ErrNoToken
	}
	return a.DB.Update(ctx, func(tx *store.Tx) error {
		old, err := tx.LockToken(name)
		if err == nil {
			err = change(tx, old)
		}
		if err != nil {
			return err
		}
		return tx.Audit(by.Did(action, name, string(old.Role)))
	})
}

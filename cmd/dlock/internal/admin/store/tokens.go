package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

const selectTokens = `SELECT name, role, created_at FROM dlock_tokens`

// TokenWithHash returns a token, or [model.ErrNoToken].
func (s *Store) TokenWithHash(ctx context.Context, sha256 string) (model.Token, error) {
	t, err := one[model.Token](s.read(ctx), selectTokens+` WHERE sha256 = ?`, sha256)
	return t, orMissing(err, model.ErrNoToken)
}

// TokenNamed returns a token and the hash of its secret, or [model.ErrNoToken].
func (s *Store) TokenNamed(ctx context.Context, name string) (_ model.Token, sha256 string, _ error) {
	t, err := one[struct {
		model.Token
		SHA256 string
	}](s.read(ctx), `SELECT name, role, created_at, sha256 FROM dlock_tokens WHERE name = ?`, name)
	return t.Token, t.SHA256, orMissing(err, model.ErrNoToken)
}

// Tokens lists the tokens by name.
func (s *Store) Tokens(ctx context.Context, w model.Window) (model.Page[model.Token], error) {
	found, err := all[model.Token](s.read(ctx), selectTokens+` WHERE name > ? ORDER BY name LIMIT ?`, w.After, w.Limit+1)
	return model.NewPage(w, found, func(t model.Token) string { return t.Name }), err
}

// AddToken stores a token, or fails with [model.ErrExists].
func (tx *Tx) AddToken(t model.Token, sha256 string) error {
	return tx.exec(`INSERT INTO dlock_tokens (name, role, sha256, created_at) VALUES (?, ?, ?, ?)`, t.Name, t.Role, sha256, t.CreatedAt)
}

// LockToken returns a token, or [model.ErrNoToken], and makes others who want to change it wait.
func (tx *Tx) LockToken(name string) (model.Token, error) {
	t, err := one[model.Token](tx.session, selectTokens+` WHERE name = ?`+tx.forUpdate, name)
	return t, orMissing(err, model.ErrNoToken)
}

// ResetToken keeps the row, so that a removal which waits for it finds it.
func (tx *Tx) ResetToken(t model.Token, sha256 string) error {
	return tx.exec(`UPDATE dlock_tokens SET sha256 = ?, created_at = ? WHERE name = ?`, sha256, t.CreatedAt, t.Name)
}

// RemoveToken deletes a token.
func (tx *Tx) RemoveToken(name string) error {
	return tx.exec(`DELETE FROM dlock_tokens WHERE name = ?`, name)
}

package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

// Session returns a session that has not expired, or [model.ErrNoToken].
func (s *Store) Session(ctx context.Context, kind model.SessionKind, sha256 string) (model.Session, error) {
	found, err := one[model.Session](s.read(ctx), `SELECT sha256, kind, token_name, proof, expires_at FROM dlock_sessions
		WHERE sha256 = ? AND kind = ? AND expires_at > ?`, sha256, kind, model.Now())
	return found, orMissing(err, model.ErrNoToken)
}

// AddSession stores a session, and deletes those that have expired.
func (tx *Tx) AddSession(s model.Session) error {
	if err := tx.exec(`DELETE FROM dlock_sessions WHERE expires_at <= ?`, model.Now()); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO dlock_sessions (sha256, kind, token_name, proof, expires_at) VALUES (?, ?, ?, ?, ?)`,
		s.Hash, s.Kind, s.TokenName, s.Proof, s.ExpiresAt)
}

// RemoveSession deletes a session. Of those who try at once, only one finds it.
func (tx *Tx) RemoveSession(sha256 string) (found bool, err error) {
	return tx.change(`DELETE FROM dlock_sessions WHERE sha256 = ?`, sha256)
}

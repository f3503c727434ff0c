package store

import "context"

// EnsureAdminToken returns the hash of the admin token. If there was none, that is candidate.
func (s *Store) EnsureAdminToken(ctx context.Context, candidate []byte) (stored []byte, err error) {
	err = s.write(ctx, func(tx *Tx) error {
		if err := tx.exec(`INSERT INTO tokens (name, sha256) VALUES ('admin', ?) ON CONFLICT DO NOTHING`, candidate); err != nil {
			return err
		}
		return tx.sql.QueryRowContext(tx.ctx, `SELECT sha256 FROM tokens WHERE name = 'admin'`).Scan(&stored)
	})
	return stored, err
}

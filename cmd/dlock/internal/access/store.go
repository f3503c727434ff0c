package access

import (
	"context"
	"encoding/json"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	fromTokens   = ` FROM dlock_tokens LEFT JOIN dlock_token_prefixes ON token_name = name AND role = 'locker'`
	selectTokens = `SELECT name, role, created_at, prefixes` + fromTokens
)

// tokenWithHash returns a token, or [ErrNoToken].
func (a *Access) tokenWithHash(ctx context.Context, sha256 string) (Token, error) {
	t, err := database.Lookup[Token](ctx, a.DB, selectTokens+` WHERE sha256 = ?`, sha256)
	return t, database.OrMissing(err, ErrNoToken)
}

// tokenNamed returns a token and the hash of its secret, or [ErrNoToken].
func (a *Access) tokenNamed(ctx context.Context, name string) (_ Token, sha256 string, _ error) {
	t, err := database.One[struct {
		Token
		SHA256 string
	}](a.DB.Read(ctx), `SELECT name, role, created_at, sha256 FROM dlock_tokens WHERE name = ?`, name)
	return t.Token, t.SHA256, database.OrMissing(err, ErrNoToken)
}

// Tokens lists the tokens by name.
func (a *Access) Tokens(ctx context.Context, w api.Window) (api.Page[Token], error) {
	found, err := database.All[Token](a.DB.Read(ctx), selectTokens+` WHERE name > ? ORDER BY name LIMIT ?`, w.After, w.Limit+1)
	return api.NewPage(w, found, func(t Token) string { return t.Name }), err
}

// insertToken stores a token, or fails with [api.ErrExists].
func insertToken(tx *database.Tx, t Token, sha256 string) error {
	err := tx.Exec(`INSERT INTO dlock_tokens (name, role, sha256, created_at) VALUES (?, ?, ?, ?)`, t.Name, t.Role, sha256, t.CreatedAt)
	if err == nil {
		err = deletePrefixes(tx, t.Name) // an earlier release leaves them behind when it removes a token
	}
	if err != nil || len(t.Prefixes) == 0 {
		return err
	}
	prefixes, _ := json.Marshal(t.Prefixes) // strings always encode
	return tx.Exec(`INSERT INTO dlock_token_prefixes (token_name, prefixes) VALUES (?, ?)`, t.Name, string(prefixes))
}

func deletePrefixes(tx *database.Tx, name string) error {
	return tx.Exec(`DELETE FROM dlock_token_prefixes WHERE token_name = ?`, name)
}

// lockToken returns a token, or [ErrNoToken], and makes others who want to change it wait.
func lockToken(tx *database.Tx, name string) (Token, error) {
	if _, err := database.One[string](tx, `SELECT name FROM dlock_tokens WHERE name = ?`+tx.ForUpdate, name); err != nil {
		return Token{}, database.OrMissing(err, ErrNoToken)
	}
	return database.One[Token](tx, selectTokens+` WHERE name = ?`, name)
}

// lockOperators returns their names. Of two who remove each other, one then sees that the other has gone.
func lockOperators(tx *database.Tx) ([]string, error) {
	return database.All[string](tx, `SELECT name FROM dlock_tokens WHERE role = ? ORDER BY name`+tx.ForUpdate, api.Operator)
}

// updateToken changes the row in place. After a DELETE and an INSERT, a removal that
// was waiting for the old row would miss the new one.
func updateToken(tx *database.Tx, t Token, sha256 string) error {
	return tx.Exec(`UPDATE dlock_tokens SET sha256 = ?, created_at = ? WHERE name = ?`, sha256, t.CreatedAt, t.Name)
}

// deleteToken deletes a token.
func deleteToken(tx *database.Tx, name string) error {
	if err := tx.Exec(`DELETE FROM dlock_tokens WHERE name = ?`, name); err != nil {
		return err
	}
	return deletePrefixes(tx, name)
}

// findSession returns a session that has not expired, or errExpired.
func (a *Access) findSession(ctx context.Context, kind sessionKind, sha256 string) (session, error) {
	found, err := database.One[session](a.DB.Read(ctx), `SELECT sha256, kind, token_name, proof, expires_at FROM dlock_sessions
		WHERE sha256 = ? AND kind = ? AND expires_at > ?`, sha256, kind, webapi.Now())
	return found, database.OrMissing(err, errExpired)
}

// insertSession stores a session, and deletes those that have expired.
func insertSession(tx *database.Tx, s session) error {
	if err := tx.Exec(`DELETE FROM dlock_sessions WHERE expires_at <= ?`, webapi.Now()); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO dlock_sessions (sha256, kind, token_name, proof, expires_at) VALUES (?, ?, ?, ?, ?)`,
		s.Hash, s.Kind, s.TokenName, s.Proof, s.ExpiresAt)
}

// deleteSession deletes a session. Of those who try at once, only one finds it.
func deleteSession(tx *database.Tx, sha256 string) (found bool, err error) {
	return tx.Change(`DELETE FROM dlock_sessions WHERE sha256 = ?`, sha256)
}

package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"github.com/go-dlock/dlock/internal/admin/store"
)

// Access decides who may use the API.
type Access struct {
	tokenHash []byte
}

// NewAccess admits token or, if that is empty, the token of the database. If
// the database has none yet, it gets newToken, of which it keeps only a hash.
func NewAccess(ctx context.Context, db *store.Store, token string) (access *Access, newToken string, err error) {
	if token != "" {
		return &Access{hash(token)}, "", nil
	}
	newToken = "dlock_" + rand.Text()
	stored, err := db.EnsureAdminToken(ctx, hash(newToken))
	if err != nil {
		return nil, "", err
	}
	if !slices.Equal(stored, hash(newToken)) {
		newToken = ""
	}
	return &Access{stored}, newToken, nil
}

// Admits reports whether token is the right one.
func (a *Access) Admits(token string) bool {
	return subtle.ConstantTimeCompare(hash(token), a.tokenHash) == 1
}

// hash can be fast, since the tokens that are stored are random.
func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

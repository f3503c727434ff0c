package replaying

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
)

// attemptsKey is the key of the contexts of a request's attempts, one for each middleware that keeps its response.
type attemptsKey struct{}

func attemptsIn(ctx context.Context) []context.Context {
	attempts, _ := ctx.Value(attemptsKey{}).([]context.Context)
	return attempts
}

func withAttempt(ctx context.Context) context.Context {
	outer := attemptsIn(ctx)
	return context.WithValue(ctx, attemptsKey{}, append(outer[:len(outer):len(outer)], ctx))
}

// StoreIn stores a response in tx, for each middleware that is keeping the
// request's. There is none if the request has no Idempotency-Key.
func StoreIn(ctx context.Context, tx idempotency.Tx, status int, header http.Header, body []byte) error {
	if status < http.StatusOK || status > 999 {
		return Abort(tx, fmt.Errorf("dlock: %w: a response cannot have the status %d", dlock.ErrInvalid, status))
	}
	recorder := &Recorder{header: header, limit: math.MaxInt}
	recorder.Start(status)
	recorder.record(body)
	for _, attempt := range attemptsIn(ctx) {
		if err := idempotency.StoreIn(attempt, tx, recorder.copied); err != nil {
			return err
		}
	}
	return nil
}

// Abort rolls tx back, so that nothing can be committed by mistake, and returns err.
func Abort(tx idempotency.Tx, err error) error {
	if transaction, ok := tx.(interface{ Rollback() error }); ok {
		return errors.Join(err, transaction.Rollback())
	}
	return err
}

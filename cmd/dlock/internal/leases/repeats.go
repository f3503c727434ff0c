package leases

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/webapi"
	"github.com/go-dlock/dlock/middleware/problem"
)

const maxIdempotencyKey = 255

var errInFlight = httpapi.RetryAfter(time.Second, webapi.NewProblem(http.StatusConflict, problem.TypeInFlight,
	"The first request with this Idempotency-Key is still waiting", "Try again, with the same key."))

// once calls take, unless a request with the same Idempotency-Key has. A repeat gets
// that one's ticket, extended, since its caller counts the TTL from the repeat.
func (h *Handler) once(c *gin.Context, req request, take func(context.Context) (dlock.Ticket, error)) (dlock.Ticket, error) {
	ctx, key := c.Request.Context(), c.GetHeader("Idempotency-Key")
	if key == "" {
		return take(ctx)
	} else if len(key) > maxIdempotencyKey {
		return "", webapi.BadField("Idempotency-Key", fmt.Sprintf("must have at most %d bytes", maxIdempotencyKey))
	}
	key = fmt.Sprintf("%q %q", access.Credential(c), key)
	req.Wait = 0                    // a retry has less of it left
	payload, _ := json.Marshal(req) // it has just been decoded
	box := sealedBy(key)

	var taken dlock.Ticket
	sealed, replayed, err := h.Repeats.Do(ctx, idempotency.Request{Key: key, Payload: payload}, func(ctx context.Context) (_ []byte, err error) {
		taken, err = take(ctx)
		return box.Seal(nil, nil, []byte(taken), nil), err
	})
	switch {
	case err != nil && taken != "": // a repeat may have taken another
		_ = h.Locks.Release(context.WithoutCancel(ctx), taken)
		return "", fmt.Errorf("%w: %s", api.ErrUnavailable, err.Error())
	case errors.Is(err, idempotency.ErrInFlight):
		return "", errInFlight
	case errors.Is(err, idempotency.ErrMismatch):
		return "", api.ErrKeyReused
	case errors.Is(err, dlock.ErrUnavailable), errors.Is(err, idempotency.ErrNotKept):
		return "", &dlock.Error{Op: "lock", Err: fmt.Errorf("%w: %w", dlock.ErrUnavailable, err)}
	case err != nil || !replayed:
		return taken, err
	}
	ticket, err := box.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", err
	}
	return dlock.Ticket(ticket), h.Locks.Extend(ctx, dlock.Ticket(ticket))
}

// sealedBy keeps a stored ticket from whoever reads the store, which has only a digest of key.
func sealedBy(key string) cipher.AEAD {
	sum := sha256.Sum256([]byte("ticket " + key))
	block, _ := aes.NewCipher(sum[:]) // its size is valid
	box, _ := cipher.NewGCMWithRandomNonce(block)
	return box
}

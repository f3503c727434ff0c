package locking

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	// editorLabel marks the tickets of edit locks. Only those can be taken over,
	// since only their holders are known to do all their work in a resumed lease.
	editorLabel = "editor"

	// requestLabel has a digest of the Idempotency-Key, so that a repeat can replace a
	// ticket whose answer was lost. A key shorter than minRepeatKey may be another's too.
	requestLabel = "request"
	minRepeatKey = 16
)

func (e *Edit) take(r EditRequest, key string, body editBody) *problem.Details {
	labels, errLabels := ask(e.Route, r.Request, r.Labels)
	editor, errEditor := ask(e.Route, r.Request, r.Editor)
	if err := cmp.Or(errLabels, errEditor); err != nil {
		return route.Unanswered(err, problem.TypeBadCaller, "The request does not say who is calling")
	}
	own := map[string]string{editorLabel: editor}
	if repeatable := r.Header.Get("Idempotency-Key"); len(repeatable) >= minRepeatKey {
		own[requestLabel] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(editor+"\n"+repeatable)))
	}
	locker := e.client.Mutex(key, dlock.WithTTL(e.ttl), dlock.WithLabels(labels), dlock.WithLabels(own))
	ticket, err := locker.TryTicket(r.Context())
	if holder := dlock.HolderOf(err); errors.Is(err, dlock.ErrBusy) && holder.ID != "" {
		isRepeat := holder.Ticket != "" && own[requestLabel] != "" && holder.Labels[requestLabel] == own[requestLabel]
		if holder.ID == body.TakeOver && !mayTakeOver(r, holder) {
			return &problem.Details{Type: problem.TypeNoTakeOver, Status: http.StatusForbidden, Title: "You may not take this record over"}
		} else if holder.ID == body.TakeOver || isRepeat {
			ticket, err = e.takeFrom(r.Context(), locker, key, holder)
		}
	}
	if err == nil && r.Context().Err() != nil { // nobody would get the ticket
		_ = e.client.Release(context.WithoutCancel(r.Context()), ticket)
		err = &dlock.Error{Op: "lock", Key: key, Err: r.Context().Err()}
	}
	if refusal := problem.ForLock(err); errors.Is(err, dlock.ErrBusy) {
		refusal.Title, refusal.Holder = "The record is being edited", describe(r, dlock.HolderOf(err))
		return refusal
	} else if refusal != nil {
		return refusal
	}
	send(r.Writer, http.StatusCreated, editGrant{ticket, ticket.Token(), e.ttl.Milliseconds()})
	return nil
}

// takeFrom evicts holder, unless a waiter would then get the lock in the caller's place.
func (e *Edit) takeFrom(ctx context.Context, locker *dlock.Locker, key string, holder dlock.ClaimInfo) (dlock.Ticket, error) {
	evicting, cancel := context.WithTimeout(ctx, e.settings.Wait)
	defer cancel()
	lock, err := e.client.Inspect(evicting, key)
	if err == nil && len(lock.Waiters) == 0 {
		err = e.client.Evict(evicting, key, holder.ID)
	}
	if err != nil && !errors.Is(err, dlock.ErrNotHeld) && !errors.Is(err, dlock.ErrBusy) {
		return "", err
	}
	return locker.TryTicket(ctx)
}

func mayTakeOver(r EditRequest, holder dlock.ClaimInfo) bool {
	_, isEditor := holder.Labels[editorLabel]
	return isEditor && holder.Ticket != "" && r.MayTakeOver != nil && r.MayTakeOver(holder)
}

// describe returns what the app lets a caller know of holder, or nil.
func describe(r EditRequest, holder dlock.ClaimInfo) *problem.Holder {
	var shown problem.Holder
	if name := holder.Labels[editorLabel]; name != "" && r.Editor != nil {
		shown.Name, shown.Since = name, holder.Since.UTC()
	}
	if mayTakeOver(r, holder) {
		shown.TakeOver = holder.ID
	}
	if shown == (problem.Holder{}) {
		return nil
	}
	return &shown
}

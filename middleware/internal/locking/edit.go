package locking

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	ticketHeader = "Dlock-Ticket"

	// editorLabel marks the tickets of edit locks. Only those can be taken over,
	// since only their holders are known to do all their work in a resumed lease.
	editorLabel = "editor"
)

// An Edit serves the routes of one kind of edit lock.
type Edit struct {
	*Route
	ttl time.Duration
}

// NewEdit returns an Edit whose tickets last for ttl.
func NewEdit(client *dlock.Client, ttl time.Duration, s route.Settings) *Edit {
	s.Wait = cmp.Or(s.Wait, time.Second) // the store's answer is part of the wait
	return &Edit{NewRoute(client, false, s), ttl}
}

// An EditRequest is a request, with the user's functions bound to it. Any but Key may be nil.
type EditRequest struct {
	*http.Request
	Writer http.ResponseWriter

	Key, Editor, Ticket func() (string, error)
	Labels              func() (map[string]string, error)
	MayTakeOver         func(holder dlock.ClaimInfo) bool
}

// An editBody is that of any of the three routes.
type editBody struct {
	Ticket   dlock.Ticket `json:"ticket"`
	TakeOver string       `json:"take_over"`
}

type editGrant struct {
	Ticket dlock.Ticket `json:"ticket,omitempty"`
	Token  int64        `json:"token,omitempty"`
	TTL    int64        `json:"ttl_ms"`
}

// Take answers with a new ticket, or returns the problem to answer with. So do Renew and Release.
func (e *Edit) Take(r EditRequest) *problem.Details { return e.answer(r, e.take) }

// Renew extends the request's ticket.
func (e *Edit) Renew(r EditRequest) *problem.Details { return e.answer(r, e.renew) }

// Release ends the request's ticket.
func (e *Edit) Release(r EditRequest) *problem.Details { return e.answer(r, e.release) }

func (e *Edit) answer(r EditRequest, serve func(EditRequest, string, editBody) *problem.Details) *problem.Details {
	r.Writer.Header().Set("Cache-Control", "no-store")
	var body editBody
	key, refusal := e.keyOf(r.Request, r.Key)
	if refusal == nil && r.Body != nil {
		if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, e.settings.BodyLimit)).Decode(&body); err != nil && !errors.Is(err, io.EOF) {
			refusal = route.Unanswered(err, problem.TypeBodyUnreadable, "The body is not a JSON object")
		}
	}
	if refusal == nil {
		refusal = serve(r, key, body)
	}
	return e.settings.Refuse(r.Writer.Header(), r.Request, refusal)
}

func (e *Edit) take(r EditRequest, key string, body editBody) *problem.Details {
	labels, errLabels := ask(e.Route, r.Request, r.Labels)
	editor, errEditor := ask(e.Route, r.Request, r.Editor)
	if err := cmp.Or(errLabels, errEditor); err != nil {
		return route.Unanswered(err, problem.TypeBadCaller, "The request does not say who is calling")
	}
	if body.TakeOver != "" {
		if refusal := e.evict(r, key, body.TakeOver); refusal != nil {
			return refusal
		}
	}
	locker := e.client.Mutex(key, dlock.WithTTL(e.ttl), dlock.WithLabels(labels), dlock.WithLabels(map[string]string{editorLabel: editor}))
	ticket, err := locker.TryTicket(r.Context())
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

// evict removes only the holder that the caller was shown. If that has gone, there is nothing to do.
func (e *Edit) evict(r EditRequest, key, claimID string) *problem.Details {
	ctx, cancel := context.WithTimeout(r.Context(), e.settings.Wait)
	defer cancel()
	lock, err := e.client.Inspect(ctx, key)
	if err != nil || len(lock.Holders) == 0 || lock.Holders[0].ID != claimID {
		return problem.ForLock(err)
	} else if !mayTakeOver(r, lock.Holders[0]) {
		return &problem.Details{Type: problem.TypeNoTakeOver, Status: http.StatusForbidden, Title: "You may not take this record over"}
	}
	if err := e.client.Evict(ctx, key, claimID); !errors.Is(err, dlock.ErrNotHeld) {
		return problem.ForLock(err)
	}
	return nil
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

func (e *Edit) renew(r EditRequest, key string, body editBody) *problem.Details {
	ticket, refusal := e.ticketOf(r, key, body.Ticket)
	if refusal != nil {
		return refusal
	} else if err := e.client.Extend(r.Context(), ticket); err != nil {
		return e.problemFor(r, key, err)
	}
	send(r.Writer, http.StatusOK, editGrant{TTL: ticket.TTL().Milliseconds()})
	return nil
}

func (e *Edit) release(r EditRequest, key string, body editBody) *problem.Details {
	ticket, refusal := e.ticketOf(r, key, body.Ticket)
	if refusal != nil {
		return refusal
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), e.ttl) // a tab that closes does not wait for the answer
	defer cancel()
	if err := e.client.Release(ctx, ticket); err != nil && !errors.Is(err, dlock.ErrLost) {
		return problem.ForLock(err)
	}
	r.Writer.WriteHeader(http.StatusNoContent)
	return nil
}

// Require runs handler under the request's ticket. It returns the problem to
// answer with, or nil if the answer is the handler's.
func (e *Edit) Require(r EditRequest, handler Handler) *problem.Details {
	lease, refusal := e.resume(r)
	if refusal == nil {
		refusal = e.run(r.Writer.Header(), r.Request, lease, handler)
	}
	return e.settings.Refuse(r.Writer.Header(), r.Request, refusal)
}

func (e *Edit) resume(r EditRequest) (*dlock.Lease, *problem.Details) {
	key, refusal := e.keyOf(r.Request, r.Key)
	if refusal != nil {
		return nil, refusal
	}
	ticket, refusal := e.ticketOf(r, key, "")
	if refusal != nil {
		return nil, refusal
	}
	lease, err := e.client.Resume(r.Context(), ticket, e.settings.LockOptions...)
	if err != nil {
		return nil, e.problemFor(r, key, err)
	} else if !lease.Exclusive() {
		_ = lease.Unlock() // nothing has run under it
		return nil, badTicket("It is for a lock that others share.")
	}
	return lease, nil
}

// ticketOf refuses another record's ticket, since the app has authorized the request for this one.
func (e *Edit) ticketOf(r EditRequest, key string, inBody dlock.Ticket) (dlock.Ticket, *problem.Details) {
	ticket := cmp.Or(inBody, dlock.Ticket(r.Header.Get(ticketHeader)))
	if ticket == "" {
		own, err := ask(e.Route, r.Request, r.Ticket)
		if err != nil {
			return "", route.Unanswered(err, problem.TypeBadTicket, badTicketTitle)
		}
		ticket = dlock.Ticket(own)
	}
	switch {
	case ticket == "":
		return "", badTicket(fmt.Sprintf("Take the record's lock first, and send its ticket in the header %s.", ticketHeader))
	case !slices.Equal(ticket.Keys(), []string{key}):
		return "", badTicket("It is malformed, or is for another record.")
	}
	return ticket, nil
}

const badTicketTitle = "The request has no ticket for this record"

func badTicket(detail string) *problem.Details {
	return &problem.Details{Type: problem.TypeBadTicket, Status: http.StatusBadRequest, Title: badTicketTitle, Detail: detail}
}

// problemFor adds to the end of a ticket who has the record now, if that can be told.
func (e *Edit) problemFor(r EditRequest, key string, err error) *problem.Details {
	refusal := problem.ForTicket(err)
	if refusal.Type == problem.TypeTicketEnded {
		if lock, _ := e.client.Inspect(r.Context(), key); len(lock.Holders) > 0 && !lock.Holders[0].Revoked {
			refusal.Holder = describe(r, lock.Holders[0])
		}
	}
	return refusal
}

func send(w http.ResponseWriter, status int, grant editGrant) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(grant) // it fails only if the caller has gone
}

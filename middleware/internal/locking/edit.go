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
	"strings"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

const ticketHeader = "Dlock-Ticket"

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
	if refusal == nil && r.Body != nil && !isForm(r.Request) {
		if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, e.settings.BodyLimit)).Decode(&body); err != nil && !errors.Is(err, io.EOF) {
			refusal = route.Unanswered(err, problem.TypeBodyUnreadable, "The body is not a JSON object")
		}
	}
	if refusal == nil {
		refusal = serve(r, key, body)
	}
	return e.settings.Refuse(r.Writer.Header(), r.Request, refusal)
}

// isForm reports whether the body is for the user's own function to read. curl sends JSON as a form too.
func isForm(r *http.Request) bool {
	first, _ := route.Ask(r, 1, func() ([]byte, error) { return io.ReadAll(io.LimitReader(r.Body, 1)) })
	return strings.Contains(r.Header.Get("Content-Type"), "form") && string(first) != "{"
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
	if lease, err := e.client.Resume(ctx, ticket); err == nil { // Release alone would not wait for a save on this instance
		_ = lease.Unlock()
	}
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
		refusal = e.run(r.Writer.Header(), r.Request, lease, false, handler)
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

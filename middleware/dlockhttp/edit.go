package dlockhttp

import (
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
	"github.com/go-dlock/dlock/middleware/problem"
)

// An EditLock lets one person at a time edit a record, over many requests to any
// instances. Its routes belong behind the app's sign-in:
//
//	edit := dlockhttp.NewEditLock(client, dlockhttp.Param("article:", "id"), 3*time.Minute, dlockhttp.WithEditor(userName))
//	mux.HandleFunc("POST /articles/{id}/lock", edit.Take)
//	mux.HandleFunc("POST /articles/{id}/lock/renew", edit.Renew)
//	mux.HandleFunc("POST /articles/{id}/lock/release", edit.Release)
//	mux.Handle("PUT /articles/{id}", edit.Require(save))
type EditLock struct {
	cfg  *config
	key  KeyFunc
	edit *locking.Edit
}

// NewEditLock returns an edit lock on the mutex on key, which ends if it is not renewed
// for ttl. [WithLockOptions] and [WithWait] concern a save, and not the ticket.
func NewEditLock(client *dlock.Client, key KeyFunc, ttl time.Duration, opts ...Option) *EditLock {
	cfg := newConfig(opts)
	return &EditLock{cfg, key, locking.NewEdit(client, ttl, cfg.Settings)}
}

// Take answers 201 with a ticket, or 409 at once if somebody has the record. To take
// it over, send the refusal's holder.take_over as take_over in a JSON body.
func (e *EditLock) Take(w http.ResponseWriter, r *http.Request) { e.serve(w, r, e.edit.Take) }

// Renew answers 200 if it has extended the ticket of a JSON body, and 410 if that has ended.
func (e *EditLock) Renew(w http.ResponseWriter, r *http.Request) { e.serve(w, r, e.edit.Renew) }

// Release ends the ticket of a JSON body, once any save under it is over, and answers 204.
func (e *EditLock) Release(w http.ResponseWriter, r *http.Request) { e.serve(w, r, e.edit.Release) }

// Require is middleware that runs next as [Lock] does, but under the ticket in the
// header Dlock-Ticket. It answers 400 without one, and 410 if that has ended.
func (e *EditLock) Require(next http.Handler) http.Handler {
	return e.cfg.middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) *problem.Details {
		return e.edit.Require(e.request(w, r), rest(w, r, next))
	})(next)
}

func (e *EditLock) serve(w http.ResponseWriter, r *http.Request, route func(locking.EditRequest) *problem.Details) {
	if refusal := route(e.request(w, r)); refusal != nil {
		e.cfg.refuse(w, r, refusal)
	}
}

func (e *EditLock) request(w http.ResponseWriter, r *http.Request) locking.EditRequest {
	cfg := e.cfg
	return locking.EditRequest{
		Request: r, Writer: w,
		Key: about(r, e.key), Editor: about(r, cfg.editor), Ticket: about(r, cfg.ticket), Labels: about(r, cfg.labels),
		MayTakeOver: func(holder dlock.ClaimInfo) bool { return cfg.takeOver != nil && cfg.takeOver(r, holder) },
	}
}

// WithEditor gives an [EditLock] the name of a request's user, which it stores as the
// label "editor". Those who are refused are then told that name, and since when.
func WithEditor(name func(*http.Request) string) Option {
	return func(cfg *config) { cfg.editor = infallible(name) }
}

// WithTakeOver lets a request take an [EditLock] from its holder if allow returns true.
// A save that is under way finishes first.
func WithTakeOver(allow func(r *http.Request, holder dlock.ClaimInfo) bool) Option {
	return func(cfg *config) { cfg.takeOver = allow }
}

// WithTicket has an [EditLock] look for a ticket elsewhere too, such as in a form's field.
func WithTicket(ticket func(*http.Request) string) Option {
	return func(cfg *config) { cfg.ticket = infallible(ticket) }
}

package dlockgin

import (
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
)

// An EditLock lets one person at a time edit a record, over many requests to any
// instances. Its methods are handlers, which belong behind the app's sign-in:
//
//	edit := dlockgin.NewEditLock(client, dlockgin.Param("article:", "id"), 3*time.Minute, dlockgin.WithEditor(userName))
//	router.POST("/articles/:id/lock", edit.Take)
//	router.POST("/articles/:id/lock/renew", edit.Renew)
//	router.POST("/articles/:id/lock/release", edit.Release)
//	router.PUT("/articles/:id", edit.Require, save)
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
func (e *EditLock) Take(c *gin.Context) { e.cfg.answer(c, e.edit.Take(e.request(c))) }

// Renew answers 200 if it has extended the ticket of a JSON body, and 410 if that has ended.
func (e *EditLock) Renew(c *gin.Context) { e.cfg.answer(c, e.edit.Renew(e.request(c))) }

// Release ends the ticket of a JSON body, once any save under it is over, and answers 204.
func (e *EditLock) Release(c *gin.Context) { e.cfg.answer(c, e.edit.Release(e.request(c))) }

// Require is middleware that runs the rest of the chain as [Lock] does, but under the
// ticket in the header Dlock-Ticket. It answers 400 without one, and 410 if that has ended.
func (e *EditLock) Require(c *gin.Context) { e.cfg.answer(c, e.edit.Require(e.request(c), rest(c))) }

func (e *EditLock) request(c *gin.Context) locking.EditRequest {
	cfg := e.cfg
	return locking.EditRequest{
		Request: c.Request, Writer: c.Writer,
		Key: about(c, e.key), Editor: about(c, cfg.editor), Ticket: about(c, cfg.ticket), Labels: about(c, cfg.labels),
		MayTakeOver: func(holder dlock.ClaimInfo) bool { return cfg.takeOver != nil && cfg.takeOver(c, holder) },
	}
}

// WithEditor gives an [EditLock] the name of a request's user, which it stores as the
// label "editor". Those who are refused are then told that name, and since when.
func WithEditor(name func(*gin.Context) string) Option {
	return func(cfg *config) { cfg.editor = infallible(name) }
}

// WithTakeOver lets a request take an [EditLock] from its holder if allow returns true.
// A save that is under way finishes first.
func WithTakeOver(allow func(c *gin.Context, holder dlock.ClaimInfo) bool) Option {
	return func(cfg *config) { cfg.takeOver = allow }
}

// WithTicket has an [EditLock] look for a ticket elsewhere too, such as in a form's field.
func WithTicket(ticket func(*gin.Context) string) Option {
	return func(cfg *config) { cfg.ticket = infallible(ticket) }
}

// Package limiting applies a rate limit to HTTP requests, for dlockgin and dlockhttp.
package limiting

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/internal/retryafter"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// A Route limits the requests of one use of the middleware.
type Route struct {
	limiter  *ratelimit.Limiter
	limit    ratelimit.Limit
	policy   string // the RateLimit-Policy header
	settings route.Settings
	invalid  error
}

// NewRoute returns a Route.
func NewRoute(limiter *ratelimit.Limiter, s route.Settings) *Route {
	if limiter == nil {
		return &Route{settings: s, invalid: errors.New("the limiter is nil")}
	}
	limit := limiter.Limit()
	window := retryafter.Seconds(limit.Per) // the header has only whole ones
	quota := int64(float64(limit.Rate) * (float64(time.Duration(window)*time.Second) / float64(limit.Per)))
	return &Route{limiter, limit, fmt.Sprintf("%q;q=%d;w=%d", limit.Name, quota, window), s, s.Check()}
}

// Admit charges r to its caller, and returns the problem to answer with, or nil
// if r may go on. Either of callerOf and costOf may be nil.
func (rt *Route) Admit(header http.Header, r *http.Request, callerOf func() (string, error), costOf func() (int, error)) *problem.Details {
	return rt.settings.Refuse(header, r, rt.admit(header, r, callerOf, costOf))
}

func (rt *Route) admit(header http.Header, r *http.Request, callerOf func() (string, error), costOf func() (int, error)) *problem.Details {
	if rt.invalid != nil {
		return route.Failed(rt.invalid)
	}
	caller, refusal := rt.settings.Caller(r, callerOf)
	if refusal != nil {
		return refusal
	}
	if callerOf == nil {
		caller = route.Network(caller)
	}
	cost, err := rt.cost(r, costOf)
	if err != nil {
		return route.Unanswered(err, problem.TypeBadCost, "The request's cost cannot be charged")
	}

	decision, err := rt.limiter.Allow(r.Context(), caller, cost)
	if err != nil {
		// A request that has ended is no outage, or a caller could hang up to get past.
		refusal = route.Failed(err)
		if !rt.settings.FailOpen || refusal.Type != problem.TypeUnavailable || r.Context().Err() != nil {
			return refusal
		}
		rt.settings.Log(r, "dlock: request admitted without a rate limit", err)
		return nil
	}

	header.Add("RateLimit-Policy", rt.policy)
	header.Add("RateLimit", fmt.Sprintf("%q;r=%d;t=%d", rt.limit.Name, decision.Remaining, retryafter.Seconds(decision.NextToken)))
	if decision.Allowed {
		return nil
	}
	return &problem.Details{
		Type: problem.TypeRateLimited, Status: http.StatusTooManyRequests, Title: "Too many requests", RetryAfter: decision.RetryAfter,
		Detail: fmt.Sprintf("Nothing was done. Try again in %d s.", retryafter.Seconds(decision.RetryAfter)),
	}
}

func (rt *Route) cost(r *http.Request, costOf func() (int, error)) (int, error) {
	if costOf == nil {
		return 1, nil
	}
	cost, err := route.Ask(r, rt.settings.BodyLimit, costOf)
	if err == nil && (cost < 0 || cost > rt.limit.Burst) {
		err = fmt.Errorf("it costs %d, and the limit allows from 0 to %d at once", cost, rt.limit.Burst)
	}
	return cost, err
}

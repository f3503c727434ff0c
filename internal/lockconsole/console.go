// Package lockconsole is the lock console, for package console and for "dlock serve":
// its pages, as built from web/src, and the routes that they call. It checks no permissions.
package lockconsole

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockconsole/monitor"
	"github.com/go-dlock/dlock/internal/webapi"
)

// A Console shows the locks of one store.
type Console struct {
	monitor  *monitor.Monitor
	activity *monitor.Activity
	instance Instance
}

// An Instance is what the pages need to know of the process that answers them.
type Instance struct {
	At           webapi.Time `json:"at"` // of the answer
	Identity     string      `json:"identity"`
	StartedAt    webapi.Time `json:"started_at"`
	Backend      string      `json:"backend"` // the scheme of its URL
	ListsWaiters bool        `json:"lists_waiters"`
	Shop         bool        `json:"shop"`
	Strategy     string      `json:"strategy,omitempty"`
	Demo         bool        `json:"demo"`

	Activity []monitor.Sample `json:"activity"`
}

// New returns a console that reads the store only while somebody looks. activity is an observer of locks, or nil.
func New(locks *dlock.Client, activity *monitor.Activity, instance Instance) *Console {
	instance.StartedAt, instance.ListsWaiters, instance.Activity = webapi.Now(), locks.ListsWaiters(), []monitor.Sample{}
	return &Console{monitor.New(locks), activity, instance}
}

// Close stops the reading at once.
func (c *Console) Close() { c.monitor.Close() }

// A View answers a GET, or returns the error to answer with.
type View func(http.ResponseWriter, *http.Request) error

// Views returns the routes that read, by their paths. docs/openapi.yaml describes them.
func (c *Console) Views() map[string]View {
	return map[string]View{
		"/api/v1/snapshot":       JSON(c.getSummary),
		"/api/v1/snapshot/locks": JSON(c.searchLocks),
		"/api/v1/snapshot/lock":  JSON(c.getLockDetail),
		"/api/v1/snapshot/graph": JSON(c.getGraph),
		"/api/v1/doctor":         JSON(c.getDiagnosis),
		"/api/v1/instance":       JSON(c.getInstance),
	}
}

// JSON returns the view that answers with get's result.
func JSON[T any](get func(*http.Request) (T, error)) View {
	return func(w http.ResponseWriter, r *http.Request) error {
		result, err := get(r)
		if err == nil {
			w.Header().Set("Content-Type", "application/json; charset=utf-8")
			_ = json.NewEncoder(w).Encode(result) // it fails only if the caller has gone
		}
		return err
	}
}

// RevokePath is that of the one route that changes anything.
const RevokePath = "/api/v1/locks/revoke"

// Revoke has revoke deal with the claim that a POST to RevokePath names. Its key
// is in the query, which unlike JSON can carry any bytes.
func (c *Console) Revoke(r *http.Request, revoke func(key, claim string) error) error {
	params, err := webapi.ReadQuery(r, "key", "claim")
	if err != nil {
		return err
	} else if params.Get("claim") == "" {
		return webapi.BadField("claim", "is required: it is the holder's id")
	}
	if err := revoke(params.Get("key"), params.Get("claim")); err != nil {
		return webapi.KeyError(err)
	}
	c.monitor.MarkRevoked(params.Get("claim"))
	return nil
}

// Holder returns the holder of key that has the id claim, for the record of its revocation.
func Holder(ctx context.Context, locks *dlock.Client, key, claim string) (dlock.ClaimInfo, error) {
	lock, err := locks.Inspect(ctx, key)
	if err != nil {
		return dlock.ClaimInfo{}, err
	}
	for _, holder := range lock.Holders {
		if holder.ID == claim {
			return holder, nil
		}
	}
	return dlock.ClaimInfo{}, dlock.ErrNotHeld
}

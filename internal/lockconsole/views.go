package lockconsole

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockconsole/monitor"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// unloggedOutage answers an outage with its cause, and leaves it out of the log, which every open tab would fill.
func unloggedOutage(err error) error {
	if !errors.Is(err, dlock.ErrUnavailable) {
		return err
	}
	p := webapi.ProblemFor(err)
	p.Detail = webapi.Cause(err, dlock.ErrUnavailable)
	p.Err = errors.Join(message.Cause(errors.New(p.Detail)), p.Err)
	return webapi.Unlogged(p)
}

func fromSnapshot[T any](c *Console, r *http.Request, view func(*monitor.Snapshot) T) (none T, _ error) {
	snapshot, err := c.monitor.Snapshot(r.Context())
	if err != nil {
		return none, unloggedOutage(err)
	}
	return view(snapshot), nil
}

func (c *Console) getSummary(r *http.Request) (monitor.Summary, error) {
	return fromSnapshot(c, r, (*monitor.Snapshot).Summary)
}

func (c *Console) getGraph(r *http.Request) (monitor.Graph, error) {
	return fromSnapshot(c, r, (*monitor.Snapshot).Graph)
}

func (c *Console) getLockDetail(r *http.Request) (monitor.Detail, error) {
	params, err := webapi.ReadQuery(r, "key")
	if err != nil {
		return monitor.Detail{}, err
	}
	detail, err := c.monitor.Lock(r.Context(), params.Get("key"))
	return detail, unloggedOutage(webapi.KeyError(err))
}

func (c *Console) searchLocks(r *http.Request) (monitor.Matches, error) {
	search, err := readSearch(r)
	if err != nil {
		return monitor.Matches{}, err
	}
	return fromSnapshot(c, r, func(s *monitor.Snapshot) monitor.Matches { return s.Search(search) })
}

func readSearch(r *http.Request) (monitor.Search, error) {
	params, err := webapi.ReadQuery(r, "search", "order", "offset", "limit")
	if err != nil {
		return monitor.Search{}, err
	}
	order := cmp.Or(monitor.Order(params.Get("order")), monitor.ByAge)
	if !slices.Contains([]monitor.Order{monitor.ByAge, monitor.ByWaiters, monitor.ByKey}, order) {
		return monitor.Search{}, webapi.BadField("order", "must be age, waiters or key")
	}
	offset, errOffset := webapi.ReadNumber(params, "offset", 0, 0, math.MaxInt32)
	limit, errLimit := webapi.ReadLimit(params)
	return monitor.Search{Text: params.Get("search"), Order: order, Offset: offset, Limit: limit}, cmp.Or(errOffset, errLimit)
}

func (c *Console) getDiagnosis(r *http.Request) (monitor.Diagnosis, error) {
	return c.monitor.Diagnosis(r.Context())
}

func (c *Console) getInstance(*http.Request) (Instance, error) {
	instance := c.instance
	instance.At = webapi.Now()
	if c.activity != nil {
		instance.Activity = c.activity.Samples()
	}
	return instance, nil
}

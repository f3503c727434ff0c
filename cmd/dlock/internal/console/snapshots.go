package console

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/console/monitor"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

// unloggedOutage answers an outage with its cause, and leaves it out of the log, which every open tab would fill.
func unloggedOutage(err error) error {
	if !errors.Is(err, dlock.ErrUnavailable) {
		return err
	}
	p := httpapi.ProblemFor(err)
	p.Detail = strings.TrimPrefix(errors.Unwrap(err).Error(), dlock.ErrUnavailable.Error()+": ")
	return httpapi.Unlogged(p)
}

func fromSnapshot[T any](h *Handler, c *gin.Context, view func(*monitor.Snapshot) T) (none T, _ error) {
	snapshot, err := h.monitor.Snapshot(c.Request.Context())
	if err != nil {
		return none, unloggedOutage(err)
	}
	return view(snapshot), nil
}

func (h *Handler) getSummary(c *gin.Context) (monitor.Summary, error) {
	return fromSnapshot(h, c, (*monitor.Snapshot).Summary)
}

func (h *Handler) getGraph(c *gin.Context) (monitor.Graph, error) {
	return fromSnapshot(h, c, (*monitor.Snapshot).Graph)
}

func (h *Handler) getLockDetail(c *gin.Context) (monitor.Detail, error) {
	params, err := httpapi.ReadQuery(c, "key")
	if err != nil {
		return monitor.Detail{}, err
	}
	detail, err := h.monitor.Lock(c.Request.Context(), params.Get("key"))
	return detail, unloggedOutage(keyError(err))
}

func (h *Handler) searchLocks(c *gin.Context) (monitor.Matches, error) {
	search, err := readSearch(c)
	if err != nil {
		return monitor.Matches{}, err
	}
	return fromSnapshot(h, c, func(s *monitor.Snapshot) monitor.Matches { return s.Search(search) })
}

func readSearch(c *gin.Context) (monitor.Search, error) {
	params, err := httpapi.ReadQuery(c, "search", "order", "offset", "limit")
	if err != nil {
		return monitor.Search{}, err
	}
	order := cmp.Or(monitor.Order(params.Get("order")), monitor.ByAge)
	if !slices.Contains([]monitor.Order{monitor.ByAge, monitor.ByWaiters, monitor.ByKey}, order) {
		return monitor.Search{}, &api.FieldError{Field: "order", Reason: "must be age, waiters or key"}
	}
	offset, errOffset := httpapi.ReadNumber(params, "offset", 0, 0, math.MaxInt32)
	limit, errLimit := httpapi.ReadLimit(params)
	return monitor.Search{Text: params.Get("search"), Order: order, Offset: offset, Limit: limit}, cmp.Or(errOffset, errLimit)
}

func (h *Handler) getDiagnosis(c *gin.Context) (lockview.Diagnosis, error) {
	return h.monitor.Diagnosis(c.Request.Context())
}

package handler

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/survey"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

// An Instance is what the console needs to know of the process that answers it.
type Instance struct {
	Identity     string     `json:"identity"`
	StartedAt    model.Time `json:"started_at"`
	Backend      string     `json:"backend"` // the scheme of its URL
	ListsWaiters bool       `json:"lists_waiters"`
	Shop         bool       `json:"shop"`
	Strategy     string     `json:"strategy,omitempty"`
	Demo         bool       `json:"demo"`

	Activity []survey.Sample `json:"activity"`
}

func (a *API) getInstance(*gin.Context) (Instance, error) {
	instance := a.Instance
	instance.Activity = a.Activity.Samples()
	return instance, nil
}

// quietOutage answers an outage with its cause, and leaves it out of the log, which every open tab would fill.
func quietOutage(err error) error {
	if !errors.Is(err, dlock.ErrUnavailable) {
		return err
	}
	p := problemFor(err)
	p.Detail = strings.TrimPrefix(errors.Unwrap(err).Error(), dlock.ErrUnavailable.Error()+": ")
	return unlogged{p}
}

func fromSnapshot[T any](a *API, c *gin.Context, view func(*survey.Snapshot) T) (none T, _ error) {
	snapshot, err := a.Survey.Snapshot(c.Request.Context())
	if err != nil {
		return none, quietOutage(err)
	}
	return view(snapshot), nil
}

func (a *API) getSummary(c *gin.Context) (survey.Summary, error) {
	return fromSnapshot(a, c, (*survey.Snapshot).Summary)
}

func (a *API) getGraph(c *gin.Context) (survey.Graph, error) {
	return fromSnapshot(a, c, (*survey.Snapshot).Graph)
}

func (a *API) getLockDetail(c *gin.Context) (survey.Detail, error) {
	params, err := readQuery(c, "key")
	if err != nil {
		return survey.Detail{}, err
	}
	detail, err := a.Survey.Lock(c.Request.Context(), params.Get("key"))
	return detail, quietOutage(blameKey(err))
}

func (a *API) searchLocks(c *gin.Context) (survey.Matches, error) {
	search, err := readSearch(c)
	if err != nil {
		return survey.Matches{}, err
	}
	return fromSnapshot(a, c, func(s *survey.Snapshot) survey.Matches { return s.Search(search) })
}

func readSearch(c *gin.Context) (survey.Search, error) {
	params, err := readQuery(c, "search", "order", "offset", "limit")
	if err != nil {
		return survey.Search{}, err
	}
	order := cmp.Or(survey.Order(params.Get("order")), survey.ByAge)
	if !slices.Contains([]survey.Order{survey.ByAge, survey.ByWaiters, survey.ByKey}, order) {
		return survey.Search{}, &model.FieldError{Field: "order", Reason: "must be age, waiters or key"}
	}
	offset, errOffset := readNumber(params, "offset", 0, 0, math.MaxInt32)
	limit, errLimit := readNumber(params, "limit", defaultPageSize, 1, maxPageSize)
	return survey.Search{Text: params.Get("search"), Order: order, Offset: offset, Limit: limit}, cmp.Or(errOffset, errLimit)
}

func (a *API) getDiagnosis(c *gin.Context) (lockview.Diagnosis, error) {
	return a.Survey.Diagnosis(c.Request.Context())
}

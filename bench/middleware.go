package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

// A route is one middleware in front of a handler that does next to nothing.
type route struct {
	name       string
	middleware gin.HandlerFunc
	key        func() string // for the Idempotency-Key header, and the body
	roundTrips float64       // the most that it should make
}

func (l *lab) middleware(ctx context.Context, s *serverSet) error {
	locks, err := openDlock(ctx, "redis://"+l.addr)
	if err != nil {
		return err
	}
	defer locks.Close()
	rdb := s.watch([]string{l.addr})[0]
	limiter, badLimit := ratelimit.NewRedis(rdb, ratelimit.Limit{Name: "bench", Rate: 1e6})
	store, badStore := idempotency.NewRedis(rdb, nil)
	if err := cmp.Or(badLimit, badStore); err != nil {
		return err
	}
	same := func() string { return "the same" }
	routes := []route{
		{"none", func(*gin.Context) {}, rand.Text, 0},
		{"RateLimit", dlockgin.RateLimit(limiter), rand.Text, 1},
		{"Lock", dlockgin.Lock(locks, dlockgin.Key("k")), rand.Text, 2},
		{"Idempotent, first", dlockgin.Idempotent(store), rand.Text, 3},
		{"Idempotent, repeat", dlockgin.Idempotent(store), same, 1},
		{"Debounce, first", dlockgin.Debounce(store, time.Second), rand.Text, 4},
	}

	medians, err := l.interleave(ctx, len(routes), func(i int) (figures, error) { return l.requests(ctx, routes[i]) })
	if err != nil {
		return err
	}
	var names []string
	for i, r := range routes {
		names, medians[i] = append(names, r.name), append(medians[i], medians[i][0]-medians[0][0])
	}
	printTable("One caller of a Gin route", []column{{"µs/request", 0}, {"round trips/request", 2}, {"added µs", 0}}, names, medians)
	for i, r := range routes[1:] {
		wantAtMost("round trips of "+r.name, medians[i+1][1], r.roundTrips+0.01) // the bench's own calls count too
	}
	return nil
}

// requests returns the µs and the round trips of each.
func (l *lab) requests(ctx context.Context, r route) (figures, error) {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.POST("/orders", r.middleware, func(c *gin.Context) { c.JSON(http.StatusCreated, gin.H{"id": 1}) })

	before := l.usage(ctx)
	steps, err := repeat(ctx, 1, l.duration, func(ctx context.Context, _ int) error {
		key, response := r.key(), httptest.NewRecorder()
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/orders", strings.NewReader(key))
		request.Header.Set("Idempotency-Key", key)
		router.ServeHTTP(response, request)
		if response.Code != http.StatusCreated {
			return fmt.Errorf("%s: %s", r.name, response.Body)
		}
		return nil
	})
	return figures{l.duration.Seconds() * 1e6 / sum(steps), (l.usage(ctx).reads - before.reads) / sum(steps)}, err
}

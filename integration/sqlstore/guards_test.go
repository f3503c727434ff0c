package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
)

func (r *rig) store(cfg idempotency.Config) *idempotency.Store {
	cfg.Logger = quiet
	store, err := idempotency.NewSQL(r.pool(), &cfg)
	testenv.OK(r, err)
	return store
}

// do returns what a request with key gets, from work that returns result.
func (r *rig) do(store *idempotency.Store, key, result string, series ...string) string {
	got, replayed, err := store.Do(r.Context(), idempotency.Request{Key: key, Series: cmp.Or(series...)}, func(context.Context) ([]byte, error) { return []byte(result), nil })
	return fmt.Sprintf("%.20s %v %v", got, replayed, err)
}

func runsOnce(r *rig) {
	stores := []*idempotency.Store{r.store(idempotency.Config{}), r.store(idempotency.Config{})}
	var runs atomic.Int32
	var callers parallel.Group
	for i := range 20 {
		callers.Go(func() {
			_, _, err := stores[i%2].Do(r.Context(), idempotency.Request{Key: "once"}, func(context.Context) ([]byte, error) {
				runs.Add(1)
				return nil, nil
			})
			if err != nil && !errors.Is(err, idempotency.ErrInFlight) {
				r.Error(err)
			}
		})
	}
	callers.Wait()
	testenv.Equal(r, "runs", runs.Load(), 1)

	large := "\x00\xff'\\" + strings.Repeat("x", 200<<10)
	for _, key := range []string{"on", "off", "on"} {
		testenv.Equal(r, "the first", r.do(stores[0], key, large, "light"), large[:20]+" false <nil>")
		testenv.Equal(r, "the repeat", r.do(stores[1], key, "again", "light"), large[:20]+" true <nil>")
	}
}

func resultInTransaction(r *rig) {
	const ttl = 2 * time.Second
	r.exec("CREATE TABLE orders (n INTEGER)")
	store, other := r.store(idempotency.Config{TTL: ttl}), r.store(idempotency.Config{})
	place := func(key string, before func(), end func(*sql.Tx) error) error {
		_, _, err := store.Do(r.Context(), idempotency.Request{Key: key}, func(ctx context.Context) ([]byte, error) {
			before()
			tx, err := r.db.BeginTx(r.Context(), nil)
			testenv.OK(r, err)
			_, err = tx.ExecContext(r.Context(), "INSERT INTO orders VALUES (1)")
			testenv.OK(r, err)
			if err := idempotency.StoreIn(ctx, tx, []byte("placed")); err != nil {
				testenv.Is(r, tx.Commit(), sql.ErrTxDone)
				return nil, err
			}
			return []byte("returned"), cmp.Or(end(tx), context.Cause(ctx))
		})
		return err
	}

	func() { // the process dies just after its commit
		defer func() { _ = recover() }()
		_ = place("crash", func() {}, func(tx *sql.Tx) error { panic(tx.Commit()) })
	}()
	testenv.Equal(r, "a repeat after a crash", r.do(other, "crash", ""), "placed true <nil>")

	testenv.OK(r, place("slow", func() {}, func(tx *sql.Tx) error {
		testenv.Contains(r, r.do(other, "slow", ""), "still running")
		time.Sleep(ttl + ttl/4)
		return tx.Commit()
	}))
	testenv.Equal(r, "a repeat after a long transaction", r.do(other, "slow", ""), "placed true <nil>")

	testenv.OK(r, place("undone", func() {}, func(tx *sql.Tx) error {
		err := tx.Rollback()
		time.Sleep(ttl + ttl/4)
		testenv.Contains(r, r.do(other, "undone", ""), "still running")
		return err
	}))
	testenv.Equal(r, "a repeat after a rollback", r.do(other, "undone", "anew"), "anew false <nil>")

	testenv.Is(r, place("overtaken", func() {
		r.exec("DELETE FROM dlock_records")
		testenv.Equal(r, "a repeat after a loss", r.do(other, "overtaken", "anew"), "anew false <nil>")
	}, (*sql.Tx).Commit), dlock.ErrLost)
	testenv.Equal(r, "orders", r.count("orders"), 2)

	tx, err := r.db.BeginTx(r.Context(), nil)
	testenv.OK(r, err)
	testenv.Is(r, idempotency.StoreIn(r.Context(), tx, nil), dlock.ErrInvalid)
	testenv.Is(r, idempotency.StoreIn(r.Context(), r.db, nil), dlock.ErrInvalid)
}

func responseInTransaction(r *rig) {
	store, runs := r.store(idempotency.Config{}), 0
	handler := dlockhttp.Idempotent(store)(dlockhttp.Debounce(store, time.Minute)(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		runs++
		tx, err := r.db.BeginTx(req.Context(), nil)
		testenv.OK(r, err)
		testenv.OK(r, dlockhttp.StoreResponseIn(req, tx, http.StatusCreated, http.Header{"Location": {"/7"}}, []byte("placed")))
		if runs == 1 {
			testenv.OK(r, tx.Rollback())
		} else {
			testenv.OK(r, tx.Commit())
		}
		w.WriteHeader(http.StatusInternalServerError)
	})))
	for _, want := range []string{"500  ", "500  ", "201 /7 placed"} {
		req, w := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		req.Header.Set("Idempotency-Key", "k")
		handler.ServeHTTP(w, req)
		testenv.Equal(r, "the answer", fmt.Sprint(w.Code, " ", w.Header().Get("Location"), " ", w.Body), want)
	}
}

func responseInGin(r *rig) {
	router := gin.New()
	router.POST("/", dlockgin.Idempotent(r.store(idempotency.Config{})), func(c *gin.Context) {
		tx, err := r.db.BeginTx(r.Context(), nil)
		testenv.OK(r, err)
		testenv.OK(r, errors.Join(dlockgin.StoreJSONIn(c, tx, http.StatusCreated, gin.H{"id": 7}), tx.Commit()))
	})
	for _, step := range []struct {
		key  []string
		want string
	}{{nil, "200  "}, {[]string{"k"}, "200  "}, {[]string{"k"}, `201 application/json; charset=utf-8 {"id":7}`}} {
		req, w := httptest.NewRequest(http.MethodPost, "/", nil), httptest.NewRecorder()
		req.Header["Idempotency-Key"] = step.key
		router.ServeHTTP(w, req)
		testenv.Equal(r, "the answer", fmt.Sprint(w.Code, " ", w.Header().Get("Content-Type"), " ", w.Body), step.want)
	}
}

func init() { gin.SetMode(gin.TestMode) }

func jobRunsOnce(r *rig) {
	var runs atomic.Int32
	var instances parallel.Group
	start := time.Now()
	for range 3 {
		guard, err := cronlock.NewSQL(r.client(longTTL), r.pool(), &cronlock.Config{Wait: testenv.Patience})
		testenv.OK(r, err)
		instances.Go(func() {
			for tick := range 10 {
				if _, err := guard.Run(r.Context(), "job", start.Add(time.Duration(tick)*time.Second), func(context.Context) error {
					runs.Add(1)
					return nil
				}); err != nil {
					r.Error(err)
				}
			}
		})
	}
	instances.Wait()
	testenv.Equal(r, "runs", runs.Load(), 10)
}

func (r *rig) limiter(limit ratelimit.Limit) *ratelimit.Limiter {
	limit.Name, limit.Timeout = "api", testenv.Patience
	limiter, err := ratelimit.NewSQL(r.pool(), limit)
	testenv.OK(r, err)
	return limiter
}

func sharedLimit(r *rig) {
	limit := ratelimit.Limit{Rate: 7, Per: 24 * time.Hour, Burst: 30}
	limiters := []*ratelimit.Limiter{r.limiter(limit), r.limiter(limit)}
	var allowed atomic.Int32
	var callers parallel.Group
	for i := range 10 {
		callers.Go(func() {
			for range 8 {
				if d, err := limiters[i%2].Allow(r.Context(), "k", 1); err != nil {
					r.Error(err)
				} else if d.Allowed {
					allowed.Add(1)
				}
			}
		})
	}
	callers.Wait()
	testenv.Equal(r, "allowed", allowed.Load(), 30)

	testenv.OK(r, limiters[0].Reset(r.Context(), "k"))
	for _, step := range []struct {
		cost int
		want string
	}{{0, "true 30 0s"}, {1, "true 29 0s"}, {28, "true 1 0s"}, {8, "false 1 24h0m0s"}, {1, "true 0 0s"}, {0, "true 0 0s"}} {
		d, err := limiters[1].Allow(r.Context(), "k", step.cost)
		testenv.OK(r, err)
		testenv.Equal(r, fmt.Sprint("the decision on ", step.cost), fmt.Sprint(d.Allowed, d.Remaining, d.RetryAfter.Round(time.Hour)), step.want)
	}
}

func pruning(r *rig) {
	brief := r.limiter(ratelimit.Limit{Rate: 10})
	testenv.Equal(r, "the first", r.do(r.store(idempotency.Config{}), "kept", "result"), "result false <nil>")
	for _, key := range []string{"a", "b", "c"} {
		_, err := brief.Allow(r.Context(), key, 5)
		testenv.OK(r, err)
	}
	testenv.Await(r, "only the result is left", func() bool { return r.count("dlock_records") == 1 })
}

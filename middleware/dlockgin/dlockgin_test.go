package dlockgin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

// What both adapters do alike is tested in middleware/internal/locking.

func init() { gin.SetMode(gin.ReleaseMode) }

func send(router http.Handler, method, path, body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	router.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(body)))
	return recorder
}

func noWork(context.Context) error { return nil }

func TestPassingTheGinContextIsADeadlockThatNamesTheFix(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	for _, fallback := range []bool{false, true} {
		router := gin.New()
		router.ContextWithFallback = fallback
		router.PUT("/", dlockgin.Lock(client, dlockgin.Key("a")), dlockgin.Lock(client, dlockgin.Key("b")), func(c *gin.Context) {
			derived, cancel := context.WithTimeout(c, time.Second)
			defer cancel()
			for _, err := range []error{client.Mutex("a").TryDo(c, noWork), client.Mutex("b").Do(derived, noWork)} {
				testenv.Is(t, err, dlock.ErrDeadlock)
				testenv.Contains(t, err.Error(), "c.Request.Context()")
			}
			testenv.OK(t, client.Mutex("other").Do(c, noWork))
			testenv.OK(t, client.Multi([]string{"a", "b"}).TryDo(c.Request.Context(), noWork))
			c.Status(http.StatusAccepted)
		})
		testenv.Equal(t, "status", send(router, http.MethodPut, "/", "").Code, http.StatusAccepted)
	}
}

func TestRequestContextDerivedFromTheGinContextStillReenters(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	router := gin.New()
	router.Use(func(c *gin.Context) { c.Request = c.Request.WithContext(context.WithoutCancel(c)) })
	router.PUT("/", dlockgin.Lock(client, dlockgin.Key("k")), dlockgin.Lock(client, dlockgin.Key("k")), func(c *gin.Context) {
		c.Status(http.StatusAccepted)
	})
	testenv.Equal(t, "status", send(router, http.MethodPut, "/", "").Code, http.StatusAccepted)
}

func TestEarlierMiddlewareGetsItsContextAndWriterBack(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	router := gin.New()
	router.Use(func(c *gin.Context) {
		writer := c.Writer
		c.Next()
		testenv.OK(t, c.Request.Context().Err())
		testenv.Equal(t, "the writer", c.Writer, writer)
	})
	router.PUT("/", dlockgin.Lock(client, dlockgin.Key("k")), func(c *gin.Context) { c.Status(http.StatusAccepted) })
	testenv.Equal(t, "status", send(router, http.MethodPut, "/", "").Code, http.StatusAccepted)
}

func TestKeyFunctionThatAbortsKeepsItsAnswer(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	router := gin.New()
	router.PUT("/", dlockgin.Lock(client, func(c *gin.Context) (string, error) {
		c.AbortWithStatusJSON(http.StatusUnauthorized, gin.H{"code": 7})
		return "k", nil
	}), func(*gin.Context) { t.Error("the handler ran") })

	response := send(router, http.MethodPut, "/", "")
	testenv.Equal(t, "status", response.Code, http.StatusUnauthorized)
	testenv.Equal(t, "body", response.Body.String(), `{"code":7}`)
}

func TestLossReplacesGinsOwnAnswers(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
		brief := dlockgin.Lock(client, dlockgin.Key("k"),
			dlockgin.WithLockOptions(dlock.WithMaxHold(time.Second)), dlockgin.WithLogger(new(testenv.Transcript).Logger()))
		for _, answer := range []gin.HandlerFunc{
			func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"sold": true}) },
			func(c *gin.Context) { c.String(http.StatusOK, "sold") },
			func(c *gin.Context) { c.AbortWithStatus(http.StatusInternalServerError) },
			func(c *gin.Context) { _, _, _ = c.Writer.Hijack() },
		} {
			router := gin.New()
			router.PUT("/", brief, func(c *gin.Context) { <-c.Request.Context().Done() }, answer)
			response := send(router, http.MethodPut, "/", "")
			testenv.Equal(t, "status", response.Code, http.StatusServiceUnavailable)
			testenv.Equal(t, "the body is the problem alone", strings.HasPrefix(response.Body.String(), `{"type":`), true)
		}
	})
}

func TestGoroutineWithACopyWaitsItsTurn(t *testing.T) {
	for _, fallback := range []bool{false, true} {
		fakeclock.Test(t, func(t *testing.T) {
			client, router := locktest.NewClient(t, dlockmem.New(), dlock.Config{}), gin.New()
			router.ContextWithFallback = fallback
			entered, began := make(chan error), time.Now()
			store, _ := idempotency.NewMemory(nil)
			router.PUT("/", dlockgin.Lock(client, dlockgin.Key("k")), dlockgin.Debounce(store, time.Second), func(c *gin.Context) {
				copied := context.WithoutCancel(c.Copy())
				go func() {
					entered <- client.Mutex("other").Do(copied, func(ctx context.Context) error {
						testenv.OK(t, client.Mutex("other").TryDo(ctx, noWork))
						return client.Mutex("k").Do(ctx, func(context.Context) error {
							testenv.Equal(t, "it entered after", time.Since(began), time.Minute)
							return nil
						})
					})
				}()
				time.Sleep(time.Minute)
			})
			send(router, http.MethodPut, "/", "")
			testenv.OK(t, <-entered)
		})
	}
}

type userKey struct{}

func TestRequestThatTheHandlerReplacedIsSeenEarlier(t *testing.T) {
	client, router := locktest.NewClient(t, dlockmem.New(), dlock.Config{}), gin.New()
	router.PUT("/", dlockgin.Lock(client, dlockgin.Key("outer")), func(c *gin.Context) {
		c.Next()
		ctx, cancel := dlock.Detach(c.Request.Context())
		defer cancel()
		testenv.OK(t, context.Cause(ctx))
		testenv.Equal(t, "the user", fmt.Sprint(ctx.Value(userKey{})), "[Li]")
		testenv.OK(t, client.Mutex("outer").TryDo(ctx, noWork))
		c.Status(http.StatusAccepted)
	}, dlockgin.Lock(client, dlockgin.Key("inner")), func(c *gin.Context) {
		c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), userKey{}, []string{"Li"}))
	})
	testenv.Equal(t, "status", send(router, http.MethodPut, "/", "").Code, http.StatusAccepted)
}

func TestKeyFunctionMayReplaceTheRequest(t *testing.T) {
	client, router := locktest.NewClient(t, dlockmem.New(), dlock.Config{}), gin.New()
	router.PUT("/", dlockgin.Lock(client, func(c *gin.Context) (string, error) {
		c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), userKey{}, "Li"))
		key, err := c.GetRawData()
		return string(key), err
	}), func(c *gin.Context) {
		body, _ := c.GetRawData()
		c.String(http.StatusOK, "%s %s", c.Request.Context().Value(userKey{}), body)
	})
	testenv.Equal(t, "the answer", send(router, http.MethodPut, "/", "body").Body.String(), "Li body")
}

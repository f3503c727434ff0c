package dlockgin_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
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

package dlockgin_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

func post(router http.Handler, header, value string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodPost, "/orders", nil), httptest.NewRecorder()
	request.Header.Set(header, value)
	router.ServeHTTP(response, request)
	return response
}

func ExampleIdempotent() {
	store, _ := idempotency.NewMemory(nil) // NewRedis, for several instances

	router, orders := gin.New(), 0
	router.POST("/orders", dlockgin.Idempotent(store), func(c *gin.Context) {
		orders++
		c.JSON(http.StatusCreated, gin.H{"id": orders})
	})

	for _, key := range []string{"first", "first", "second"} {
		fmt.Println(post(router, "Idempotency-Key", key).Body)
	}
	// Output:
	// {"id":1}
	// {"id":1}
	// {"id":2}
}

func ExampleDebounce() {
	store, _ := idempotency.NewMemory(nil)

	router := gin.New()
	router.POST("/orders", dlockgin.Debounce(store, 3*time.Second), func(*gin.Context) { fmt.Println("ordered") })

	send(router, http.MethodPost, "/orders", "sku=tea")
	send(router, http.MethodPost, "/orders", "sku=tea")
	// Output: ordered
}

func ExampleRateLimit() {
	limiter, _ := ratelimit.NewMemory(ratelimit.Limit{Name: "orders", Rate: 1, Per: time.Hour}) // NewRedis, for several instances

	router := gin.New()
	router.POST("/orders", dlockgin.RateLimit(limiter, dlockgin.WithTrustedProxies("192.0.2.0/24")), func(*gin.Context) {})

	for _, client := range []string{"198.51.100.1", "198.51.100.2", "198.51.100.1"} {
		fmt.Println(post(router, "X-Forwarded-For", client).Code)
	}
	// Output:
	// 200
	// 200
	// 429
}

// The caller is the user that earlier middleware has authenticated.
func ExampleWithCaller() {
	authenticate := gin.BasicAuth(gin.Accounts{"ann": "secret", "bob": "secret"})
	byUser := dlockgin.WithCaller(func(c *gin.Context) (string, error) { return c.GetString(gin.AuthUserKey), nil })
	limiter, _ := ratelimit.NewMemory(ratelimit.Limit{Name: "orders", Rate: 1, Per: time.Hour})

	router := gin.New()
	router.POST("/orders", authenticate, dlockgin.RateLimit(limiter, byUser), func(*gin.Context) {})

	for _, login := range []string{"ann:secret", "bob:secret", "ann:secret"} {
		fmt.Println(post(router, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login))).Code)
	}
	// Output:
	// 200
	// 200
	// 429
}

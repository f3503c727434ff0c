package dlockgin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/problem"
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

// The caller is the user that a JWT names. The token must be verified, or a
// client could choose its own bucket, and read another user's responses.
func ExampleWithCaller() {
	secret := []byte("from the configuration")
	byUser := dlockgin.WithCaller(func(c *gin.Context) (string, error) {
		token, err := jwt.Parse(strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer "),
			func(*jwt.Token) (any, error) { return secret, nil }, jwt.WithValidMethods([]string{"HS256"}))
		if err != nil {
			return "", &problem.Details{Status: http.StatusUnauthorized, Title: "The token is missing or wrong"}
		}
		return token.Claims.GetSubject()
	})
	limiter, _ := ratelimit.NewMemory(ratelimit.Limit{Name: "orders", Rate: 1, Per: time.Hour})
	router := gin.New()
	router.POST("/orders", dlockgin.RateLimit(limiter, byUser), func(*gin.Context) {})

	user7, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: "7"}).SignedString(secret)
	for _, token := range []string{user7, user7, "forged"} {
		fmt.Println(post(router, "Authorization", "Bearer "+token).Code)
	}
	// Output:
	// 200
	// 429
	// 401
}

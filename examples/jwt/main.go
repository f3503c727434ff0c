// Jwt limits each user's orders, and takes the user from a JWT.
package main

import (
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"

	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/problem"
)

func main() {
	secret := os.Getenv("JWT_SECRET")
	if secret == "" {
		log.Fatal("set JWT_SECRET to the key that signs your tokens")
	}
	router, err := newRouter([]byte(secret))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(router.Run("127.0.0.1:8080"))
}

func newRouter(secret []byte) (*gin.Engine, error) {
	limiter, err := ratelimit.NewMemory(ratelimit.Limit{Name: "orders", Rate: 1, Per: time.Hour}) // NewRedis, for several instances
	if err != nil {
		return nil, err
	}
	// The token must be verified, or a client could choose its own bucket, and
	// under Idempotent read another user's responses.
	byUser := dlockgin.WithCaller(func(c *gin.Context) (string, error) {
		token, err := jwt.Parse(strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer "),
			func(*jwt.Token) (any, error) { return secret, nil }, jwt.WithValidMethods([]string{"HS256"}))
		if err != nil {
			return "", &problem.Details{Status: http.StatusUnauthorized, Title: "The token is missing or wrong"}
		}
		return token.Claims.GetSubject()
	})
	router := gin.New()
	router.POST("/orders", dlockgin.RateLimit(limiter, byUser), func(c *gin.Context) { c.Status(http.StatusCreated) })
	return router, nil
}

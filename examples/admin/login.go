package main

import (
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"
	"gorm.io/gorm"

	"github.com/go-dlock/dlock/middleware/dlockgin"
)

type user struct {
	ID           int
	Name         string `gorm:"size:64;unique"`
	PasswordHash []byte
}

// account returns whose attempt this is. The database takes "li", "Li" and "lí"
// for one name, so a limit by the name as it was typed would be easy to get around.
func (a *app) account(c *gin.Context) (string, error) {
	var u user
	switch err := a.db.WithContext(c.Request.Context()).Take(&u, "name = ?", c.PostForm("name")).Error; {
	case errors.Is(err, gorm.ErrRecordNotFound):
		return strings.ToLower(c.PostForm("name")), nil // an empty name is answered 400
	case err != nil:
		answer(c, "", err)
		c.Abort()
	}
	c.Set("account", u)
	return bucketOf(u), nil
}

func bucketOf(u user) string { return "User " + strconv.Itoa(u.ID) } // no name in lower case is the same

// loginLimit gives each account five attempts, and then one every three minutes.
func (a *app) loginLimit() gin.HandlerFunc {
	return dlockgin.RateLimit(a.logins, inEnvelopes, dlockgin.WithCaller(a.account))
}

func (a *app) login(c *gin.Context) {
	u, _ := c.Value("account").(user)
	if bcrypt.CompareHashAndPassword(u.PasswordHash, []byte(c.PostForm("password"))) != nil {
		answer(c, "", refusal("The name or the password is wrong"))
		return
	}
	if err := a.logins.Reset(c.Request.Context(), bucketOf(u)); err != nil {
		slog.Warn("failed attempts still count", "cause", err)
	}
	claims := jwt.RegisteredClaims{Subject: u.Name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(a.secret)
	answer(c, token, err)
}

// authenticate must verify the token, or a client could name another user and read that user's responses.
func (a *app) authenticate(c *gin.Context) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return a.secret, nil }, jwt.WithValidMethods([]string{"HS256"}))
	if err != nil {
		c.AbortWithStatusJSON(http.StatusOK, envelope{http.StatusUnauthorized, "The token is missing or wrong"})
		return
	}
	c.Set("user", claims.Subject)
}

// byUser keeps each user's stored responses apart from the others'.
var byUser = dlockgin.WithCaller(func(c *gin.Context) (string, error) { return c.GetString("user"), nil })

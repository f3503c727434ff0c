package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

type user struct {
	Name         string `gorm:"primaryKey"`
	PasswordHash []byte
	IsAdmin      bool
}

func addUsers(db *gorm.DB) error {
	hash, err := bcrypt.GenerateFromPassword([]byte("example"), bcrypt.DefaultCost)
	if err != nil {
		return err
	}
	return db.Clauses(clause.OnConflict{DoNothing: true}).Create([]user{{"ann", hash, false}, {"li", hash, false}, {"boss", hash, true}}).Error
}

func (a *app) login(c *gin.Context) {
	var u user
	if a.db.Take(&u, "name = ?", c.PostForm("name")).Error != nil || bcrypt.CompareHashAndPassword(u.PasswordHash, []byte(c.PostForm("password"))) != nil {
		c.JSON(http.StatusUnauthorized, gin.H{"title": "The name or the password is wrong"})
		return
	}
	claims := jwt.RegisteredClaims{Subject: u.Name, ExpiresAt: jwt.NewNumericDate(time.Now().Add(12 * time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(a.secret)
	if err != nil {
		_ = c.AbortWithError(http.StatusInternalServerError, err)
		return
	}
	c.JSON(http.StatusOK, gin.H{"token": token})
}

func (a *app) authenticate(c *gin.Context) {
	var claims jwt.RegisteredClaims
	var u user
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return a.secret, nil }, jwt.WithValidMethods([]string{"HS256"}))
	if err != nil || a.db.Take(&u, "name = ?", claims.Subject).Error != nil {
		c.AbortWithStatusJSON(http.StatusUnauthorized, gin.H{"title": "Sign in first"})
		return
	}
	c.Set("user", u)
}

func userOf(c *gin.Context) user { return c.MustGet("user").(user) }

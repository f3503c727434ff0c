// Package consolegin mounts dlock's web console on a Gin router.
//
//	err := consolegin.Mount(router, "/admin/locks", client, func(c *gin.Context) console.User {
//		return console.User{Name: c.GetString("user"), MayLook: c.GetBool("staff"), MayRevoke: c.GetBool("admin")}
//	}, nil, signedIn)
package consolegin

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/console"
	"github.com/go-dlock/dlock/internal/lockconsole"
)

type ginKey struct{}

// Mount adds the routes of [console.New]'s handler under path. Gin panics, as for any
// route, if they conflict with a wildcard.
//
// signIn is the app's middleware that finds the user. It runs for data, but not for
// the page, which a browser asks for without a token in its headers. So if the
// app sends its token that way, router itself must not demand one.
func Mount(router gin.IRouter, path string, client *dlock.Client, user func(*gin.Context) console.User, cfg *console.Config, signIn ...gin.HandlerFunc) error {
	var userOf func(*http.Request) console.User
	if user != nil {
		userOf = func(r *http.Request) console.User { return user(r.Context().Value(ginKey{}).(*gin.Context)) }
	}
	handler, err := console.New(client, userOf, cfg)
	if err != nil {
		return err
	}
	serve := func(c *gin.Context) {
		handler.ServeHTTP(c.Writer, c.Request.WithContext(context.WithValue(c.Request.Context(), ginKey{}, c)))
	}
	data := append(slices.Clip(signIn), serve)

	group := router.Group(strings.TrimSuffix(path, "/"))
	group.GET("/", serve).GET("/session", data...).GET("/api/v1/*route", data...).POST("/api/v1/*route", data...)
	group.GET("/assets/:file", func(c *gin.Context) {
		if c.Param("file") == "session" { // the handler would take it for the route that needs signIn
			c.Status(http.StatusNotFound)
		} else {
			serve(c)
		}
	})
	if !strings.HasSuffix(group.BasePath(), "/") {
		group.GET("", func(c *gin.Context) { lockconsole.AddSlash(c.Writer, c.Request) })
	}
	return nil
}

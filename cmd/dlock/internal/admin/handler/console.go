package handler

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/console"
)

// contentPolicy lets the console load only its own files, and turn no string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func secureHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", contentPolicy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "same-origin")
}

// serveConsole has browsers check their copy each time. Names with a hash would
// spare them that, but one of two instances would lack the file during an upgrade.
func serveConsole(c *gin.Context) {
	name := "index.html"
	if file := c.Param("file"); file != "" {
		name = "assets/" + file
	}
	content, err := fs.ReadFile(console.Files, "dist/"+name)
	if err != nil {
		fail(c, errNoRoute)
		return
	}
	c.Header("Cache-Control", "no-cache")
	c.Header("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(content))
}

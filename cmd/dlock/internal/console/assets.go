package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
)

// files has what "npm run build" makes. That is committed, so that Go alone can build the command.
//
//go:embed dist
var files embed.FS

// contentPolicy lets the console load only its own files, and turn no string into markup or code.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// SecureHeaders is middleware for every route that shares the console's origin.
func SecureHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", contentPolicy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "same-origin")
}

// serveFile has browsers revalidate their copy each time. With a hash in each name they
// could cache for ever, but during an upgrade would ask an old instance for a new file.
func serveFile(c *gin.Context) {
	name := "index.html"
	if file := c.Param("file"); file != "" {
		name = "assets/" + file
	}
	content, err := fs.ReadFile(files, "dist/"+name)
	if err != nil {
		httpapi.Fail(c, httpapi.ErrNoRoute)
		return
	}
	c.Header("Cache-Control", "no-cache")
	c.Header("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(content))
}

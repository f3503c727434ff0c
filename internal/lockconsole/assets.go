package lockconsole

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/go-dlock/dlock/internal/webapi"
)

// files has what "npm run build" makes. That is committed, so that Go alone can build the console.
//
//go:embed dist
var files embed.FS

// Secure sets the headers that let the console load only its own files, and turn no
// string into markup or code. framedBy is "'self'" or "'none'".
func Secure(header http.Header, framedBy string) {
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors "+framedBy+"; require-trusted-types-for 'script'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
}

// A Mounting tells the page that it is inside another app, and where that keeps its token.
type Mounting struct {
	Header  string `json:"header"`
	Prefix  string `json:"prefix"`
	Storage string `json:"storage"`
}

// ServePage answers with the console's one page. mounting is nil for "dlock serve".
func ServePage(w http.ResponseWriter, r *http.Request, mounting *Mounting) {
	page, _ := fs.ReadFile(files, "dist/index.html") // no test passes without it
	if mounting != nil {
		const root = `id="console"`
		settings, _ := json.Marshal(mounting) // strings always encode
		page = bytes.Replace(page, []byte(root), []byte(root+` data-mounting="`+html.EscapeString(string(settings))+`"`), 1)
	}
	serve(w, r, "index.html", page)
}

// SentPath returns r's path before any prefix was stripped from it in this process.
func SentPath(r *http.Request) string {
	sent, _, _ := strings.Cut(cmp.Or(r.RequestURI, r.URL.EscapedPath()), "?")
	return sent
}

// AddSlash redirects to the page, whose addresses are all relative to it. The redirects
// of net/http and Gin are absolute, and would lose a proxy's prefix.
func AddSlash(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", "./"+path.Base(SentPath(r))+"/")
	w.WriteHeader(http.StatusFound)
}

// ServeAsset answers with one of the files that the page loads from assets/.
func ServeAsset(w http.ResponseWriter, r *http.Request, name string) error {
	content, err := fs.ReadFile(files, "dist/assets/"+name)
	if err != nil {
		return webapi.ErrNoRoute
	}
	serve(w, r, name, content)
	return nil
}

// serve has browsers revalidate their copy each time. With a hash in each name they
// could cache for ever, but during an upgrade would ask an old instance for a new file.
func serve(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	w.Header().Del("Content-Type") // an app's middleware may have set it to JSON
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

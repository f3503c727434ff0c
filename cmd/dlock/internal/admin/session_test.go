package admin_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/internal/testenv"
)

const signIn = "POST /../session"

func signInBody(kind, secret string) string { return fmt.Sprintf(`{%q:%q}`, kind, secret) }

// signIn returns a browser that has only the cookie for a "token" or a "link".
func (in instance) signIn(kind, secret string) instance {
	in.Helper()
	in.headers = http.Header{}
	response := in.send(signIn, signInBody(kind, secret))
	testenv.Equal(in, "signing in: "+response.Body.String(), response.Code, http.StatusOK)
	cookie, _, _ := strings.Cut(response.Header().Get("Set-Cookie"), ";")
	return in.with("Cookie", cookie)
}

// at returns the same caller, of another instance.
func (in instance) at(other instance) instance {
	in.router = other.router
	return in
}

func (in instance) cookieSecret() string {
	_, secret, _ := strings.Cut(in.headers.Get("Cookie"), "=")
	return secret
}

// newLink makes a link as a starting instance does.
func (d *deployment) newLink() string {
	db, err := database.Open(d.Context(), d.cfg.Database)
	testenv.OK(d, err)
	defer db.Close()
	link, err := (&access.Access{DB: db, AdminToken: d.cfg.AdminToken}).NewLink(d.Context())
	testenv.OK(d, err)
	return link
}

func sessionWorksOnEveryInstanceAndEndsWithItsToken(d *deployment) {
	in, other := d.start(), d.start()
	secret := in.newToken("安妮", api.Operator)
	in.want(http.StatusUnauthorized, signIn, signInBody("token", secret+"x"))
	in.want(http.StatusUnprocessableEntity, signIn, `{}`)
	testenv.Equal(d, "no session", in.want(http.StatusOK, "GET /../session", ""), "{}")

	ann := in.signIn("token", " "+secret+"\n").at(other)
	testenv.Contains(d, ann.want(http.StatusOK, "GET /../session", ""), "安妮", "operator")
	testenv.Equal(d, "behind a proxy's own password", get[api.Actor](ann.with("Authorization", "Basic eDp5"), "/me").Name, "安妮")
	ann.as("wrong").want(http.StatusUnauthorized, "GET /me", "")
	in.as(ann.cookieSecret()).want(http.StatusUnauthorized, "GET /me", "")

	second := in.signIn("token", secret)
	testenv.Contains(d, second.send("DELETE /../session", "").Header().Get("Set-Cookie"), "Max-Age=0")
	second.at(other).want(http.StatusUnauthorized, "GET /me", "")

	secret = decode[access.NewToken](d, ann.want(http.StatusOK, "POST /tokens/安妮/reset", "")).Secret
	ann.want(http.StatusUnauthorized, "GET /me", "")
	testenv.Equal(d, "why", ann.want(http.StatusOK, "GET /../session", ""), `{"ended":"reset"}`)
	ann = in.signIn("token", secret)
	in.want(http.StatusNoContent, "DELETE /tokens/安妮", "")
	testenv.Equal(d, "why", ann.want(http.StatusOK, "GET /../session", ""), `{"ended":"removed"}`)
	in.newToken("安妮", api.Operator)
	ann.want(http.StatusUnauthorized, "GET /me", "")

	root := in.signIn("token", "secret")
	root.at(other).want(http.StatusOK, "GET /me", "")
	for _, text := range []string{root.cookieSecret(), fmt.Sprintf("%x", sha256.Sum256([]byte("secret")))} {
		testenv.Equal(d, "rows that give a secret away", d.count(fmt.Sprintf("SELECT COUNT(*) FROM dlock_sessions WHERE '%s' IN (sha256, proof)", text)), 0)
	}
	testenv.Equal(d, "secrets in the log", d.log.Count(root.cookieSecret())+d.log.Count(secret), 0)
	for _, d.cfg.AdminToken = range []string{"another", ""} {
		root.at(d.start()).want(http.StatusUnauthorized, "GET /me", "")
	}

	d.sql("UPDATE dlock_sessions SET expires_at = 1")
	root.want(http.StatusUnauthorized, "GET /me", "")
	in.signIn("token", "secret")
	testenv.Equal(d, "why", root.want(http.StatusOK, "GET /../session", ""), `{"ended":"expired"}`)
	testenv.Equal(d, "sessions kept", d.count("SELECT COUNT(*) FROM dlock_sessions"), 1)
}

func linkSignsInOnce(d *deployment) {
	instances := []instance{d.start(), d.start()}
	in := instances[0]
	for range 5 {
		var admitted atomic.Int32
		link := d.newLink()
		race(6, func(i int) {
			if instances[i%2].send(signIn, signInBody("link", link)).Code == http.StatusOK {
				admitted.Add(1)
			}
		})
		testenv.Equal(d, "browsers admitted", admitted.Load(), 1)
	}

	link := d.newLink()
	browser := in.signIn("link", d.newLink())
	testenv.Contains(d, browser.want(http.StatusOK, "GET /audit?limit=1", ""), "(admin_token)", "session.start", "with a link")
	in.want(http.StatusUnauthorized, signIn, signInBody("link", browser.cookieSecret()))
	in.as("").with("Authorization", "").with("Cookie", strings.Replace(browser.headers.Get("Cookie"), browser.cookieSecret(), link, 1)).want(http.StatusUnauthorized, "GET /me", "")
	d.sql("UPDATE dlock_sessions SET expires_at = 1")
	testenv.Contains(d, in.want(http.StatusUnauthorized, signIn, signInBody("link", link)), "spent-link")

	in.newToken("admin", api.Operator)
	d.cfg.AdminToken = ""
	link = d.newLink()
	testenv.Equal(d, "who a link is for", get[api.Actor](in.signIn("link", d.newLink()), "/me").Name, "admin")
	in.want(http.StatusOK, "POST /tokens/admin/reset", "")
	in.want(http.StatusUnauthorized, signIn, signInBody("link", link))
}

func otherSitesChangeNothing(d *deployment) {
	in := d.shop()
	browser := in.signIn("token", "secret")
	for _, forged := range []instance{
		browser.with("Sec-Fetch-Site", "cross-site"), browser.with("Sec-Fetch-Site", "same-site"),
		browser.with("Origin", "http://example.com:81"), browser.with("Origin", "null"),
	} {
		for _, route := range []string{order, "DELETE /products/cup", signIn, "DELETE /../session"} {
			testenv.Contains(d, forged.want(http.StatusForbidden, route, oneTea), "cross-site")
		}
	}
	in.wantStock(5, 2)
	browser.with("Sec-Fetch-Site", "same-origin").want(http.StatusCreated, order, oneTea)

	for origin, secure := range map[string]bool{"http://example.com": false, "https://example.com": true} {
		cookie, err := http.ParseSetCookie(in.with("Origin", origin).send(signIn, signInBody("token", "secret")).Header().Get("Set-Cookie"))
		testenv.OK(d, err)
		testenv.Equal(d, cookie.Raw, cookie.HttpOnly && cookie.SameSite == http.SameSiteStrictMode && cookie.Secure == secure, true)
	}
}

func consoleIsServedUnderItsPolicy(d *deployment) {
	in := d.start().as("")
	page := in.send("GET /../", "")
	testenv.Contains(d, page.Header().Get("Content-Type")+page.Header().Get("Content-Security-Policy"), "text/html", "default-src 'none'", "frame-ancestors 'none'")
	in.with("If-None-Match", page.Header().Get("ETag")).want(http.StatusNotModified, "GET /../", "")
	in.with("If-None-Match", page.Header().Get("ETag")).want(http.StatusOK, "GET /../assets/console.js", "")
	for _, file := range []string{"missing.js", "..", "..%2Findex.html", ""} {
		in.want(http.StatusNotFound, "GET /../assets/"+file, "")
	}
}

package console_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/console"
	"github.com/go-dlock/dlock/console/consolegin"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func init() { gin.SetMode(gin.TestMode) }

var users = map[string]console.User{"guest": {Name: "guest"}, "vi": {Name: "vi", MayLook: true}, "op": {Name: "op", MayRevoke: true}}

func userOf(r *http.Request) console.User { return users[r.Header.Get("User")] }

// A rig is an app with the console under path.
type rig struct {
	*testing.T
	path   string
	app    http.Handler
	store  *memtest.Store
	client *dlock.Client
	log    testenv.Transcript
}

func eachMounting(t *testing.T, cfg console.Config, test func(*rig)) {
	for _, path := range []string{"", "/admin/locks", "/api/v1/locks", "/assets"} {
		for _, router := range []string{"mux", "stripped", "gin"} {
			t.Run(router+path, func(t *testing.T) {
				r, cfg := &rig{T: t, path: path, store: memtest.NewStore()}, cfg
				r.client, cfg.Logger = locktest.NewClient(t, r.store, dlock.Config{}), r.log.Logger()
				handler, err := console.New(r.client, userOf, &cfg)
				testenv.OK(t, err)
				switch router {
				case "mux":
					mux := http.NewServeMux()
					mux.Handle(path+"/", handler)
					r.app = mux
				case "stripped":
					r.app = http.StripPrefix(path, handler)
				default:
					engine, signIn := gin.New(), func(c *gin.Context) { c.Set("user", c.GetHeader("User")) }
					testenv.OK(t, consolegin.Mount(engine, path, r.client, func(c *gin.Context) console.User { return users[c.GetString("user")] }, &cfg, signIn))
					r.app = engine
				}
				test(r)
			})
		}
	}
}

// want takes headers such as "Name: value".
func (r *rig) want(status int, route string, headers ...string) *httptest.ResponseRecorder {
	r.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, response := httptest.NewRequest(method, r.path+path, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	r.app.ServeHTTP(response, request)
	testenv.Equal(r, route+" answered "+response.Body.String()[:min(200, response.Body.Len())], response.Code, status)
	return response
}

func (r *rig) holdAndNameRevocation() (*dlock.Lease, string) {
	lease := locktest.Take(r, r.client.Mutex("k"))
	return lease, "POST /api/v1/locks/revoke?key=k&claim=" + locktest.Inspect(r, r.client, "k").Holders[0].ID
}

func TestOnlyThoseWhoMayLookGetData(t *testing.T) {
	eachMounting(t, console.Config{Token: console.Token{Header: "X-Token", Storage: `"><b>`}}, func(r *rig) {
		locktest.Take(r, r.client.Mutex("k"))
		page := r.want(http.StatusOK, "GET /")
		testenv.Contains(r, page.Header().Get("Content-Security-Policy"), "frame-ancestors 'self'")
		testenv.Contains(r, page.Body.String(), "X-Token")
		testenv.Equal(r, "a setting became markup", strings.Contains(page.Body.String(), `">`+"<b>"), false)
		testenv.Contains(r, r.want(http.StatusOK, "GET /assets/console.js").Header().Get("Content-Type"), "javascript")

		for path, want := range map[string]string{
			"/session": `"name":"vi","role":"viewer"`, "/api/v1/snapshot": `"key":"k"`, "/api/v1/snapshot/locks": `"total":1`, "/api/v1/snapshot/lock?key=k": `"holder_count":1`,
			"/api/v1/snapshot/graph": `"nodes"`, "/api/v1/doctor": `"sharing"`, "/api/v1/instance": `"lists_waiters":true`,
		} {
			r.want(http.StatusUnauthorized, "GET "+path)
			r.want(http.StatusForbidden, "GET "+path, "User: guest")
			testenv.Contains(r, r.want(http.StatusOK, "GET "+path, "User: vi").Body.String(), want)
		}
		for _, path := range []string{"/api/v1/tokens", "/assets/none.js"} {
			r.want(http.StatusNotFound, "GET "+path, "User: op")
		}
		r.want(http.StatusUnprocessableEntity, "GET /api/v1/snapshot/lock?key=", "User: vi")
	})
}

func TestOnlyThoseWhoMayRevokeDoAndOnlyFromTheAppsOwnPages(t *testing.T) {
	eachMounting(t, console.Config{}, func(r *rig) {
		lease, revoke := r.holdAndNameRevocation()
		r.want(http.StatusUnauthorized, revoke)
		r.want(http.StatusForbidden, revoke, "User: vi")
		r.want(http.StatusMethodNotAllowed, strings.Replace(revoke, "POST", "GET", 1), "User: op")
		for _, from := range []string{"Sec-Fetch-Site: same-site", "Origin: http://example.com:81", "Origin: null"} {
			r.want(http.StatusForbidden, revoke, "User: op", from)
		}
		r.want(http.StatusConflict, revoke+"0", "User: op", "Origin: http://example.com")
		testenv.Equal(r, "revocations", r.store.Calls(memtest.Revoke), 0)

		r.want(http.StatusNoContent, revoke, "User: op", "Origin: http://the.proxy", "Dlock-Console: 1")
		testenv.Receive(r, lease.Done())
		testenv.Contains(r, r.log.String(), `"dlock: lock revoked" by=op key=k`)
	})
}

func TestRevocationThatIsNotConfirmedIsReportedAsSuch(t *testing.T) {
	var told console.Revocation
	eachMounting(t, console.Config{OnRevoke: func(_ context.Context, r console.Revocation) { told = r }}, func(r *rig) {
		lease, revoke := r.holdAndNameRevocation()
		r.store.Divert(memtest.Revoke, memtest.Fail(dlock.ErrUnavailable))
		testenv.Contains(r, r.want(http.StatusServiceUnavailable, revoke, "User: op").Body.String(), "may have been revoked")
		testenv.Is(r, told.Err, dlock.ErrUnavailable)
		testenv.Equal(r, "it names the user and the holder", told.By == users["op"] && told.Key == "k" && told.Holder.Token == lease.Token(), true)
	})
}

func TestConsoleIsNotBuiltWithoutAUser(t *testing.T) {
	client := locktest.NewClient(t, memtest.NewStore(), dlock.Config{})
	_, noUser := console.New(client, nil, nil)
	_, noClient := console.New(nil, userOf, nil)
	_, badToken := console.New(client, userOf, &console.Config{Token: console.Token{Header: "Authorization: Bearer", Storage: "token"}})
	for _, err := range []error{noUser, noClient, badToken, consolegin.Mount(gin.New(), "/locks", client, nil, nil)} {
		testenv.Is(t, err, dlock.ErrInvalid)
	}
}

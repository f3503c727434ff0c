package admin_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func (in instance) as(secret string) instance { return in.with("Authorization", "Bearer "+secret) }

func (in instance) newToken(name string, role api.Role) string {
	in.Helper()
	return decode[access.NewToken](in, in.want(http.StatusCreated, "POST /tokens", fmt.Sprintf(`{"name":%q,"role":%q}`, name, role))).Secret
}

func noRouteIsOpenAndAViewerChangesNothing(d *deployment) {
	operator := d.shop()
	secret, id := operator.newToken("vi", api.Viewer), operator.buy(oneTea).ID
	viewers := []instance{operator.as(secret), operator.signIn("token", secret)}
	state := func() (text string) {
		for _, path := range []string{"/products", "/orders", "/tokens", "/audit", "/settings", "/jobs", "/queue"} {
			text += operator.want(http.StatusOK, "GET "+path, "")
		}
		return text
	}
	before := state()

	for _, r := range operator.router.Routes() {
		path := strings.NewReplacer(":sku", "tea", ":id", id, ":file", "console.js", "tokens/:name", "tokens/vi", "jobs/:name", "jobs/prune").Replace(r.Path)
		route := r.Method + " /.." + path
		if !strings.HasPrefix(path, "/api/") {
			testenv.Contains(d, " /ping /healthz /readyz /metrics /session / /assets/console.js ", " "+path+" ")
			if r.Method == http.MethodGet {
				operator.as("").want(http.StatusOK, route, "")
			}
			continue
		}
		for _, authorization := range []string{"", "Bearer", "Bearer secre", "Bearer dlock_", "Bearer dlock_\xff", "Basic secret", "secret"} {
			stranger := operator.with("Authorization", authorization)
			for _, spelling := range []string{route, route + "/", strings.Replace(route, "/api", "/%61pi", 1)} {
				stranger.want(http.StatusUnauthorized, spelling, "")
			}
		}
		for _, viewer := range viewers {
			switch {
			case r.Method != http.MethodGet:
				viewer.want(http.StatusForbidden, route, `{"name":"x","stock":1}`)
			case strings.HasSuffix(route, "inspect"), strings.HasSuffix(route, "lock"):
				viewer.want(http.StatusOK, route+"?key=k", "")
			default:
				viewer.want(http.StatusOK, route, "")
			}
		}
	}
	testenv.Equal(d, "the state", state(), before)
}

func tokensAreNamedHashedAndEndAtOnce(d *deployment) {
	in, other := d.start(), d.start()
	secret := in.newToken("安妮", api.Operator)
	in.newToken("bob", api.Viewer)
	testenv.Equal(d, "its actor", other.with("Authorization", "bearer  "+secret).want(http.StatusOK, "GET /me", ""), `{"name":"安妮","role":"operator"}`)
	in.want(http.StatusConflict, "POST /tokens", `{"name":"bob","role":"operator"}`)
	testenv.Equal(d, "tokens", len(list[access.Token](in, "/tokens?limit=1&")), 2)
	testenv.Equal(d, "secrets stored", d.count(fmt.Sprintf("SELECT COUNT(*) FROM dlock_tokens WHERE sha256 = '%s'", secret)), 0)

	renewed := decode[access.NewToken](d, in.want(http.StatusOK, "POST /tokens/安妮/reset", "")).Secret
	other.as(secret).want(http.StatusUnauthorized, "GET /me", "")
	other.as(renewed).want(http.StatusNoContent, "DELETE /tokens/安妮", "")
	in.as(renewed).want(http.StatusUnauthorized, "GET /me", "")
	in.want(http.StatusNotFound, "POST /tokens/安妮/reset", "")

	shown := d.log.String() + in.want(http.StatusOK, "GET /audit", "") + in.want(http.StatusOK, "GET /tokens", "")
	testenv.Equal(d, "a secret is shown", strings.Contains(shown, "dlock_"), false)
}

func everyChangeIsAudited(d *deployment) {
	root := d.start()
	ann := root.as(root.newToken("ann", api.Operator)).with("X-Request-Id", "from-nginx")
	ann.rename("Tea")
	ann.rename("Oolong")
	ann.want(http.StatusOK, "POST /orders/"+ann.buy(oneTea).ID+"/cancel", "")
	ann.want(http.StatusNoContent, "DELETE /products/tea", "")
	ann.want(http.StatusOK, "PATCH /settings", `{"audit_days":9}`)
	ann.want(http.StatusUnprocessableEntity, "PATCH /settings", `{"audit_days":0}`)
	ann.runJob("prune")
	app := locktest.NewClient(d, d.locks.Memory, dlock.Config{Identity: "billing"})
	revoke := func(key string) string {
		locktest.Take(d, app.Mutex(key))
		return "POST /locks/revoke?claim=" + locktest.Inspect(d, app, key).Holders[0].ID + "&key=" + url.QueryEscape(key)
	}
	ann.want(http.StatusNoContent, revoke("a\x00\xff"), "")
	ann.want(http.StatusNoContent, "DELETE /tokens/ann", "")

	entries := list[api.AuditEntry](root, "/audit?limit=3&")
	slices.Reverse(entries)
	var lines []string
	for _, e := range entries[1:] {
		testenv.Equal(d, "who and in which request", e.Actor+" "+e.RequestID, "ann from-nginx")
		testenv.Equal(d, e.Detail+" has a code", e.Message != nil, true)
		lines = append(lines, e.Action)
	}
	testenv.Equal(d, "the actions", strings.Join(lines, " "), "product.save product.save order.cancelled product.delete settings.change job.start lock.revoke token.remove")
	testenv.Contains(d, fmt.Sprint(entries), "(admin_token) token.create ann operator", `"Oolong" with 5 in stock; it was "Tea"`, `"a\x00\xff" claim `, `of "billing"`)
	testenv.Contains(d, d.log.String(), "status=204", "actor=ann request_id=from-nginx")
	testenv.Equal(d, "an id that is no id is replaced", api.IsID(root.with("X-Request-Id", "a b").send("GET /me", "").Header().Get("X-Request-Id")), true)

	d.sql("ALTER TABLE dlock_audit RENAME TO elsewhere")
	root.want(http.StatusInternalServerError, revoke("b"), "")
	testenv.Equal(d, "it was revoked with no entry", locktest.Inspect(d, app, "b").Holders[0].Revoked, false)
}

func removalThatRacesAResetEndsTheToken(d *deployment) {
	in := d.start()
	for range 20 {
		in.newToken("leaked", api.Operator)
		race(2, func(i int) { in.send([]string{"POST /tokens/leaked/reset", "DELETE /tokens/leaked"}[i], "") })
		testenv.Equal(d, "tokens", len(list[access.Token](in, "/tokens?")), 0)
	}
}

func revokeWhoseOutcomeIsUnknownSaysSo(d *deployment) {
	in, app := d.start(), locktest.NewClient(d, d.locks.Memory, dlock.Config{})
	locktest.Take(d, app.Mutex("k"))
	d.locks.Divert(memtest.Revoke, func(_ string, call func() error) error { return errors.Join(call(), dlock.ErrUnavailable) })
	answer := in.want(http.StatusServiceUnavailable, "POST /locks/revoke?key=k&claim="+locktest.Inspect(d, app, "k").Holders[0].ID, "")
	testenv.Contains(d, answer+in.want(http.StatusOK, "GET /audit", ""), "may have been made", "unconfirmed: claim")
}

//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestTokenCommandWorksBesideARunningInstance(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := filepath.Join(dir, "dlock.yaml")
	testenv.OK(t, os.WriteFile(config, []byte("db: shop.db\nshop: off\nlog: {format: json}\n"), 0o600))
	token := func(status int, line string, output ...string) string {
		t.Helper()
		p := launch(t, command(t, t.TempDir(), append(strings.Fields("token "+line), "--config", config)...))
		wantExit(t, p, status, output...)
		return strings.TrimSpace(p.Output.String())
	}
	token(1, "list", "shop.db", "first run")

	in := serve(t, t.TempDir(), "", "--config", config)
	in.await()
	lost := announcedToken.FindStringSubmatch(in.Output.String())[1]
	in.token = token(0, "reset admin")
	in.want(http.StatusNotFound, "GET", "/products", "")
	testenv.Contains(t, in.want(http.StatusOK, "GET", "/audit", ""), `"actor":"(command line)","action":"token.reset"`)
	in.token = lost
	in.want(http.StatusUnauthorized, "GET", "/me", "")

	in.token = token(0, "create grafana")
	in.want(http.StatusForbidden, "DELETE", "/tokens/admin", "")
	token(1, "create grafana --role operator", "already")
	token(64, "create a/b", "name must be")
	token(0, "list", "admin    operator", "grafana  viewer")
	token(0, "list --json", `"role": "viewer"`)
	token(0, "remove grafana")
	token(1, "remove grafana", "no such token")
	in.want(http.StatusUnauthorized, "GET", "/me", "")
	testenv.OK(t, in.AwaitOutput(`"status":403`))
	testenv.Contains(t, in.Output.String(), `"actor":"grafana","request_id":"`)
}

func TestRevokeWithADatabaseIsAudited(t *testing.T) {
	f := newFixture(t)
	in := serve(t, f.dir, adminToken, "--backend", f.server.URL())
	in.await()
	lease := locktest.Take(t, f.named("ann").Mutex("k"))
	testenv.Contains(t, f.dlock(1, "revoke", "-y", "--db", "missing.db", "k"), "Nothing was revoked")
	testenv.OK(t, lease.Err())
	testenv.OK(t, os.WriteFile(filepath.Join(f.dir, "dlock.yaml"), []byte("db: dlock.db\nstripes: not its concern\n"), 0o600))
	f.dlock(0, "revoke", "-y", "--config", "dlock.yaml", "k")
	testenv.Receive(t, lease.Done())
	testenv.Contains(t, in.want(http.StatusOK, "GET", "/audit", ""), `"actor":"(command line)","action":"lock.revoke","target":"k"`)
}

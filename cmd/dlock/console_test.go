//go:build unix && browsers

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

type freezer = func(testing.TB) (thaw func())

// TestConsoleOnEveryBackend starts each store for web/tests/flow.spec.ts, which has it frozen and thawed over HTTP.
func TestConsoleOnEveryBackend(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (url string, outage []freezer){
		"Sentinel": func(t *testing.T) (string, []freezer) {
			s := redistest.StartSentinel(t, time.Minute)
			return s.URL(), []freezer{s.Primary.Freeze}
		},
		"Cluster": func(t *testing.T) (string, []freezer) {
			c := redistest.StartCluster(t, time.Minute)
			return c.URL(), []freezer{c.Primaries[0].Freeze}
		},
		"Redlock": func(t *testing.T) (string, []freezer) {
			a, b, c := redistest.Start(t), redistest.Start(t), redistest.Start(t)
			return "redlock://" + a.Addr + "," + b.Addr + "," + c.Addr, []freezer{a.Freeze, b.Freeze}
		},
		"ZooKeeper": func(t *testing.T) (string, []freezer) {
			s := zktest.Start(t)
			return "zk://" + s.Addr + "/locks", []freezer{s.Freeze}
		},
		"PostgreSQL": func(t *testing.T) (string, []freezer) {
			p := sqltest.StartPostgreSQLPair(t)
			return p.Source, []freezer{func(testing.TB) func() { return p.Freeze() }}
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, outage := start(t)
			control := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				for _, freeze := range outage {
					defer freeze(t)()
				}
				_, _ = io.WriteString(w, "frozen until you hang up")
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}))
			defer control.Close()

			browser := exec.Command("npm", "test", "--prefix", "../../web", "--", "flow")
			browser.Env = append(os.Environ(), "DLOCK_TEST_BACKEND="+url, "DLOCK_TEST_FREEZE="+control.URL)
			if output, err := browser.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
		})
	}
}

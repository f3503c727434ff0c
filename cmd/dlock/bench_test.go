//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/cmd/dlock/internal/contention"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestBenchReportsAndTouchesOnlyItsOwnKeys(t *testing.T) {
	f := newFixture(t)
	lease := locktest.Take(t, f.client.Mutex("0"))
	cmd := command(t, f.dir, "bench", "--backend", f.server.URL(), "--workers", "8", "--clients", "2", "--keys", "3", "--duration", "1h")
	p := launch(t, cmd)
	testenv.OK(t, p.AwaitOutput("2s of 1h0m0s: "))
	for _, key := range f.rdb.Keys(t.Context(), "lock:*").Val() {
		testenv.Equal(t, key+" is the application's or its own", key == "lock:0" || strings.HasPrefix(key, "lock:dlock-bench:"), true)
	}
	p.Signal(t, os.Interrupt)
	wantExit(t, p, 0, "8 workers in 2 clients on 3 keys, holding 1ms", "P99 WAIT", "FAIRNESS", "WAIT UP TO", "#")
	testenv.Equal(t, "what is left", len(f.rdb.Keys(t.Context(), "*dlock-bench*").Val()), 0)
	testenv.OK(t, lease.Unlock())

	_, afterProgress, _ := strings.Cut(f.dlock(0, "bench", "--duration", "0.5", "--hold", "0", "--json"), "{")
	var result contention.Result
	testenv.OK(t, json.Unmarshal([]byte("{"+afterProgress), &result))
	var waits int64
	for _, bucket := range result.Histogram {
		waits += bucket.Waits
	}
	testenv.Equal(t, "the histogram has every grant", waits > 0 && waits == result.Grants, true)

	f.server.Kill()
	testenv.Contains(t, f.dlock(69, "bench"), "unavailable")
}

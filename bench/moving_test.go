package main

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A service that moves to dlock runs both libraries for a while.
func TestDlockAndWhatItReplacesExcludeEachOther(t *testing.T) {
	t.Parallel()
	addrs := []string{redistest.Start(t).Addr, redistest.Start(t).Addr, redistest.Start(t).Addr}
	for name, move := range map[string]struct {
		from *client
		to   string
	}{
		"SET NX":           {connectSetNX(addrs[0]), "redis://" + addrs[0]},
		"redsync":          {connectRedsync(addrs[0]), "redis://" + addrs[0]},
		"redsync on three": {connectRedsync(addrs...), "redlock://" + strings.Join(addrs, ",")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			defer move.from.close()
			ours, err := dlockAt(t.Context(), "dlock", move.to+"?prefix=").connect()
			testenv.OK(t, err)
			defer ours.close()

			wantExcluded(t, name, ours, move.from)
			wantExcluded(t, name, move.from, ours)
			wantTurns(t, name, ours, move.from)
		})
	}
}

func wantExcluded(t *testing.T, key string, holder, rival *client) {
	testenv.OK(t, holder.do(t.Context(), key, func() {
		ctx, cancel := context.WithTimeout(t.Context(), 30*peerRetry)
		defer cancel()
		_ = rival.do(ctx, key, func() { t.Error("the rival has entered") }) // each library has its own error
	}))
	testenv.OK(t, rival.do(t.Context(), key, func() {}))
}

func wantTurns(t *testing.T, key string, clients ...*client) {
	room := locktest.Room{Capacity: 1}
	var workers sync.WaitGroup
	for i := range 6 {
		workers.Go(func() {
			for range 20 {
				err := clients[i%len(clients)].do(t.Context(), key, func() {
					defer room.Enter(t)()
					runtime.Gosched()
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
}

package main

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func TestStatistics(t *testing.T) {
	testenv.Equal(t, "equal shares", jain([]float64{3, 3, 3, 3}), 1)
	testenv.Equal(t, "one of four has all", jain([]float64{8, 0, 0, 0}), 0.25)
	testenv.Equal(t, "of three", slices.Equal(median([]figures{{9, 1}, {1, 2}, {2, 7}}), figures{2, 2}), true)
	testenv.Equal(t, "of four", median([]figures{{9}, {1}, {2}, {4}})[0], 3)
}

// A library that was wired up wrongly could win by locking nothing.
func TestEveryLibraryExcludes(t *testing.T) {
	server := redistest.Start(t)
	l := &lab{addr: server.Addr, servers: []*redis.Client{server.Client(t)}, rounds: 1, duration: 50 * time.Millisecond}
	testenv.OK(t, l.at(t.Context(), server.Addr, "dlock").hotKey(t.Context(), nil))
}

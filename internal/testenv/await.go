package testenv

import (
	"runtime/pprof"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen. It only
// stops a hang, so no load on the machine should reach it.
const Patience = 30 * time.Second

const pollEvery = 2 * time.Millisecond

// Await returns once holds reports true. what completes "waiting until …".
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Eventually(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// Eventually reports whether holds does within Patience.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Receive returns the next value from ch.
func Receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	timeout := time.NewTimer(Patience)
	defer timeout.Stop()
	select {
	case value := <-ch:
		return value
	case <-timeout.C:
		t.Fatal("gave up waiting on a channel")
		panic("unreachable")
	}
}

// Goroutines counts them, but for those with which a test's own proxy serves its connections.
func Goroutines() (n int) {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // a Builder does not fail
	for stack := range strings.SplitSeq(stacks.String(), "\n\n") {
		if !strings.Contains(stack, "redistest.(*Front)") {
			n++
		}
	}
	return n
}

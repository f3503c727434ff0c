package drivertest

import (
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// A fence compares the tokens of all backends in the domain "clock", which is
// what an empty TokenDomain means. One that counted from 1, or from the time at
// which it started, would have its holders refused after a move from another.
func clockTokensKeepUpWithTheTime(s *suite) {
	const (
		idle       = 100 * time.Millisecond
		resolution = 20 * time.Millisecond // of the store's clock
		skew       = time.Minute           // between that and ours
	)
	first := locktest.Take(s, s.client(longTTL).Mutex("k"))
	testenv.OK(s, first.Unlock())
	s.awaitEmpty()
	time.Sleep(idle)
	second := locktest.Take(s, s.client(longTTL).Mutex("k"))
	testenv.Equal(s, "another client's token domain", second.TokenDomain(), first.TokenDomain())
	testenv.Equal(s, "the token has risen", second.Token() > first.Token(), true)
	if first.TokenDomain() != "clock" {
		return
	}
	if off := time.Since(time.UnixMicro(second.Token())); off.Abs() > skew {
		s.Errorf("token %d is not the time in microseconds; make it so, or give grants a TokenDomain", second.Token())
	}
	if rise := time.Duration(second.Token()-first.Token()) * time.Microsecond; rise < idle-resolution {
		s.Errorf("tokens rose by only %v in %v; read the clock at every grant, or give grants a TokenDomain", rise, idle)
	}
}

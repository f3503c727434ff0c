package dlockzk

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/drivertest"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

func TestConformance(t *testing.T) {
	server := zktest.Start(t)
	drivertest.Run(t, drivertest.Config{ShortTTL: shortTTL, NewStore: func(t *testing.T) drivertest.Store {
		r := newRig(t, server.Addr)
		return drivertest.Store{
			Open:  func() driver.Backend { return r.backend(Config{}, server.Addr) },
			Locks: func() int { return len(r.children(r.root)) },
			Waiters: func(key string) (n int) {
				q := parseQueue(r.claims(key))
				for i, e := range q {
					if q[:i].blockers(e) != nil {
						n++
					}
				}
				return n
			},
		}
	}})
	t.Parallel() // the test that counts goroutines has run, and the rest have yet to start
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for cause, cfg := range map[string]*Config{
		`"locks"`: {Root: "locks"}, `"/"`: {Root: "/"}, `"/a/"`: {Root: "/a/"}, `"/a/../b"`: {Root: "/a/../b"}, "🔒": {Root: "/🔒"},
		"session timeout": {SessionTimeout: 10}, "password": {Username: "app"},
	} {
		_, err := New([]string{"127.0.0.1:1"}, cfg)
		testenv.Is(t, err, driver.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
	}
	_, err := New(nil, nil)
	testenv.Is(t, err, driver.ErrInvalid)
}

func TestDialOfAServerThatIsDownSaysSo(t *testing.T) {
	port, err := testenv.ReservePort()
	testenv.OK(t, err)
	defer port.Free()
	_, err = Dial(context.Background(), []string{port.Addr}, &Config{SessionTimeout: time.Second})
	testenv.Is(t, err, driver.ErrUnavailable)
	testenv.Contains(t, err.Error(), port.Addr)
}

func TestEscapingIsReversible(t *testing.T) {
	for _, key := range []string{".", "..", "...", "%2E", "a/b", "a%2Fb", "🔒", "\x00\xff", "stock:42", " +"} {
		segment := escape(key)
		back, err := url.PathUnescape(segment)
		testenv.OK(t, err)
		testenv.Equal(t, "the key", back, key)
		testenv.Equal(t, segment+" is legal", isValidRoot("/"+segment), true)
	}
}

package dlockzk

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// The loser's node would stand in the queue after the winner had left, and refuse the next try.
func TestTryThatLosesARaceLeavesNoNode(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	winner := r.client(longTTL).Mutex("k")
	locktest.WantFree(t, r.client(longTTL).Mutex("other"))
	// A container could be swept meanwhile, and a new one reach the same number.
	_, err := r.view.Create(r.root+"/k", nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	testenv.OK(t, err)
	client, proxy := r.proxied(longTTL)
	won, deleting := make(chan struct{}), requestFor(opDelete)
	joining := make(chan struct{}, 1)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if requestFor(opMulti)(c) || requestFor(opCreate)(c) {
			joining <- struct{}{}
			c.Hold(won)
		} else if deleting(c) {
			c.Hold(nil)
		}
		return true
	})
	lost := make(chan error, 1)
	go func() {
		_, err := client.Mutex("k").TryLock(t.Context())
		lost <- err
	}()

	testenv.Receive(t, joining) // it has seen the lock free
	lease, err := winner.Lock(t.Context())
	testenv.OK(t, err)
	close(won)
	testenv.Is(t, testenv.Receive(t, lost), dlock.ErrBusy)
	testenv.OK(t, lease.Unlock())
	_, err = winner.TryLock(t.Context())
	testenv.OK(t, err)
}

// secure returns the address of a TLS listener before addr, and the settings that trust it.
func secure(t *testing.T, addr string) (string, *tls.Config) {
	lender := httptest.NewTLSServer(nil) // of the standard library's certificate for loopback
	lender.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: lender.TLS.Certificates})
	testenv.OK(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", addr); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())
	return listener.Addr().String(), trust
}

func TestTLS(t *testing.T) {
	t.Parallel()
	r, server := startRig(t)
	addr, trust := secure(t, server.Addr)
	client := locktest.NewClient(t, r.backend(Config{TLS: trust}, addr), dlock.Config{TTL: longTTL})
	locktest.Take(t, client.Mutex("k"))
	locktest.WantBusy(t, r.client(longTTL).Mutex("k"))
	locktest.WantDiagnosis(t, client, "ok version", "ok exclusion")

	wary := locktest.NewClient(t, r.backend(Config{TLS: new(tls.Config)}, addr), dlock.Config{TTL: longTTL})
	err := locktest.Wait(t.Context(), wary.Mutex("other")).Err(t)
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "certificate")
}

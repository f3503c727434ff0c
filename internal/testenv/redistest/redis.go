// Package redistest starts real Redis servers on loopback.
package redistest

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv"
)

// Program is the server to run. DLOCK_TEST_REDIS names another build, or Valkey.
var Program = cmp.Or(os.Getenv("DLOCK_TEST_REDIS"), "redis-server")

// A Server is one Redis process that keeps nothing on disk.
type Server struct {
	Addr string
	Host *testenv.Host // nil unless it was started in a testenv.Network

	Started time.Time // when it last became ready

	port    *testenv.Port
	program string
	args    []string
	ready   string // what it prints then
	process *testenv.Process
}

// Start runs a server for the length of the test. args are further settings,
// such as "--maxmemory", "1mb".
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	testenv.Require(t, Program)
	s, err := launchIn(testenv.NetworkOf(t), t.TempDir(), args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch runs a server in dir until it is closed.
func Launch(dir string, args ...string) (*Server, error) { return launchIn(nil, dir, args...) }

func launchIn(network *testenv.Network, dir string, args ...string) (*Server, error) {
	base := []string{"--save", "", "--appendonly", "no", "--repl-diskless-sync-delay", "0"}
	return launch(network, Program, dir, "Ready to accept connections", base, args)
}

func launch(network *testenv.Network, program, dir, ready string, before, after []string) (*Server, error) {
	port, err := testenv.ReservePort()
	if err != nil {
		return nil, err
	}
	place := []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port.Number), "--dir", dir}
	s := &Server{Addr: port.Addr, port: port, program: program, ready: ready, args: slices.Concat(before, place, after)}
	s.Host = network.AddHost(port.Number, port.Number+10000) // the second is a Cluster's bus
	if err := s.boot(); err != nil {
		port.Free()
		return nil, err
	}
	return s, nil
}

func (s *Server) boot() error {
	process, err := testenv.Launch(s.Host.Command(s.program, s.args...))
	if err != nil {
		return err
	}
	s.process = process
	if err := process.AwaitOutput(s.ready); err != nil {
		process.Kill()
		return err
	}
	s.Started = time.Now()
	return nil
}

// URL returns the server's backend URL.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Client returns a client of the server, for the length of the test.
func (s *Server) Client(t testing.TB) *redis.Client {
	return Connect(t, &redis.Options{Addr: s.Addr})
}

// Connect returns a client with opts, for the length of the test.
func Connect(t testing.TB, opts *redis.Options) *redis.Client {
	return closeLater(t, redis.NewClient(opts))
}

func closeLater[Client io.Closer](t testing.TB, client Client) Client {
	t.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return client
}

// Freeze pauses the server with its sockets open.
func (s *Server) Freeze(t testing.TB) (thaw func()) { return s.process.Freeze(t) }

// Kill crashes the server. Its address stays reserved.
func (s *Server) Kill() { s.process.Kill() }

// Restart crashes the server if it is up, and starts it again, empty.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Kill()
	if err := s.boot(); err != nil {
		t.Fatal(err)
	}
}

// Close stops the server for good.
func (s *Server) Close() {
	s.Kill()
	s.port.Free()
}
